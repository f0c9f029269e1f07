package ssh

import (
	"fmt"
	"io"
	"os"

	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// preinstalled lists, as shell words, where a user may have installed hecate on a peer.
var preinstalled = []string{
	"hecate", `"$HOME"/.local/bin/hecate`, `"$HOME"/go/bin/hecate`, "/opt/homebrew/bin/hecate", "/usr/local/bin/hecate",
}

// role is what hecate is wanted for on a peer. Its value is the arguments of a command that does nothing, and that
// succeeds only in the versions which can play the role.
type role string

const (
	asNode   role = "pipe --help"
	asServer role = "here"
)

// ensureAgent finds or installs a hecate that runs on the peer, and returns its path as a shell word. It prefers a
// build that was uploaded earlier, then a new upload, then a preinstalled hecate.
func (s Client) ensureAgent(sh *shell, uname string, as role, progress func(string)) (string, error) {
	p, supported := parsePlatform(uname)
	if !supported {
		return "", unsupportedSystem(text.Clip(uname, 60))
	}
	builds := s.builds(p)
	for _, b := range builds {
		if runs, err := sh.canRun(b.remotePath(), as); runs || err != nil {
			return b.remotePath(), err
		}
	}
	cause := "there is no agent for " + p.os + "/" + p.arch + " here"
	for _, b := range builds {
		progress("installing the agent, " + units.Bytes(b.size))
		remoteError, err := sh.upload(b)
		if remoteError == "" {
			return b.remotePath(), err
		}
		cause = "this build does not run there: " + remoteError
	}
	for _, program := range preinstalled {
		if runs, err := sh.canRun(program, as); runs || err != nil {
			return program, err
		}
	}
	output := text.Quote(s.userBuildPath(p))
	goBuild := fmt.Sprintf("CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -o %s .", p.os, p.arch, output)
	advice := "build one in hecate's source directory with `" + goBuild + "`"
	return "", &Failure{Problem: NoAgent, Said: cause, Advice: advice, MissingBuild: p.fileName()}
}

// canRun reports whether program, a shell word, is a hecate that can play a role on the peer.
func (sh *shell) canRun(program string, as role) (bool, error) {
	status, err := sh.ask(program + " " + string(as) + " </dev/null >/dev/null 2>&1; say $?")
	return status == "0", err
}

// uploadScript takes the build's path, a unique suffix, the size and the checksum. It replies twice: when it is ready
// for the bytes, and with the result. If it cannot read all the bytes it must exit, or sh would run the rest as
// commands.
const uploadScript = `new=%s.%s
(umask 077 && mkdir -p "${new%%/*}" && : >"$new") || exit
say ready
head -c %d >"$new" || { rm -f "$new"; exit 1; }
chmod 700 "$new"
if said=$("$new" settle %s 2>&1 </dev/null); then say; else rm -f "$new"; say "failed: $said"; fi`

// upload sends a build under a temporary name and runs it. The build verifies its own checksum and renames itself
// into place. If it fails to run or to do that, remoteError says why.
func (sh *shell) upload(b build) (remoteError string, err error) {
	file, err := os.Open(b.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := sh.ask(fmt.Sprintf(uploadScript, b.remotePath(), statedir.NewID(), b.size, b.sum)); err != nil {
		return "", err
	}
	if _, err := io.CopyN(sh.Writer, file, b.size); err != nil {
		return "", err
	}
	reply, err := sh.readReply()
	return text.Clip(reply, 200), err
}
