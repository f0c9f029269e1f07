package ssh

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// platform is an operating system and an architecture, by Go's names.
type platform struct{ os, arch string }

func parsePlatform(uname string) (platform, bool) {
	system, machine, _ := strings.Cut(uname, " ")
	p := platform{
		os: map[string]string{"Linux": "linux", "Darwin": "darwin"}[system],
		arch: map[string]string{
			"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64", "riscv64": "riscv64", "ppc64le": "ppc64le",
		}[machine],
	}
	return p, p.os != "" && p.arch != ""
}

func (p platform) fileName() string { return "hecate-" + p.os + "-" + p.arch }

// build is a program here that might run on a peer.
type build struct {
	path, sum string
	size      int64
}

// remotePath is a word for the remote sh.
func (b build) remotePath() string { return `"$state"/` + daemon.BinaryPath(b.sum) }

// builds lists the candidates for a platform, in order of preference.
func (s Client) builds(p platform) (builds []build) {
	var paths []string
	if self, err := os.Executable(); err == nil && p == (platform{runtime.GOOS, runtime.GOARCH}) {
		paths = append(paths, self)
	}
	if s.Shipped != "" {
		paths = append(paths, filepath.Join(s.Shipped, p.fileName()), filepath.Join(s.Shipped, "..", "lib", "hecate", p.fileName()))
	}
	for _, path := range append(paths, s.builtByHand(p)) {
		if b, err := describeBuild(path); err == nil {
			builds = append(builds, b)
		}
	}
	return builds
}

func (s Client) builtByHand(p platform) string {
	return filepath.Join(s.Home.Root, "agents", p.fileName())
}

// sums saves hashing a build again for each peer.
var sums = struct {
	sync.Mutex
	byFile map[fileVersion]string
}{byFile: map[fileVersion]string{}}

type fileVersion struct {
	path     string
	size     int64
	modified time.Time
}

func describeBuild(path string) (build, error) {
	info, err := os.Stat(path)
	if err != nil {
		return build{}, err
	}
	sums.Lock()
	defer sums.Unlock()
	file := fileVersion{path, info.Size(), info.ModTime()}
	if sums.byFile[file] == "" {
		sum, err := daemon.Checksum(path)
		if err != nil {
			return build{}, err
		}
		sums.byFile[file] = sum
	}
	return build{path: path, sum: sums.byFile[file], size: info.Size()}, nil
}

// provide makes sure that a hecate runs on the peer, and returns it as a word for sh.
func (s Client) provide(sh *shell, uname string, progress func(string)) (string, error) {
	p, supported := parsePlatform(uname)
	if !supported {
		return "", &Failure{Problem: NoAgent, Said: fmt.Sprintf("it runs %s, for which hecate has no agent", text.Clip(uname, 60))}
	}
	builds := s.builds(p)
	for _, b := range builds {
		if runs, err := sh.runs(b.remotePath()); runs || err != nil {
			return b.remotePath(), err
		}
	}
	refusal := "there is no agent for " + p.os + "/" + p.arch + " here"
	for _, b := range builds {
		progress("installing the agent, " + units.Bytes(b.size))
		complaint, err := sh.upload(b)
		if complaint == "" {
			return b.remotePath(), err
		}
		refusal = "this build does not run there: " + complaint
	}
	for _, word := range []string{"hecate", `"$HOME"/.local/bin/hecate`, `"$HOME"/go/bin/hecate`, "/opt/homebrew/bin/hecate", "/usr/local/bin/hecate"} {
		if runs, err := sh.runs(word); runs || err != nil {
			return word, err
		}
	}
	return "", &Failure{NoAgent, refusal, fmt.Sprintf("build one in hecate's source directory with `CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -o %s .`",
		p.os, p.arch, text.Quote(s.builtByHand(p)))}
}

func (sh *shell) runs(program string) (bool, error) {
	answer, err := sh.ask(program + " pipe --help </dev/null >/dev/null 2>&1; say $?")
	return answer == "0", err
}

// upload sends a build under a temporary name. The build then checks its own hash
// and takes its place, which also shows that it runs; if not, complaint says why.
func (sh *shell) upload(b build) (complaint string, err error) {
	file, err := os.Open(b.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	// If the bytes are not all taken, sh must exit: it would run the rest as commands.
	if _, err := sh.ask(fmt.Sprintf(`new=%s.%s
(umask 077 && mkdir -p "${new%%/*}" && : >"$new") || exit
say ready
head -c %d >"$new" || { rm -f "$new"; exit 1; }
chmod 700 "$new"
if said=$("$new" settle %s 2>&1 </dev/null); then say; else rm -f "$new"; say "failed: $said"; fi`, b.remotePath(), statedir.NewID(), b.size, b.sum)); err != nil {
		return "", err
	}
	if _, err := io.CopyN(sh.Writer, file, b.size); err != nil {
		return "", err
	}
	answer, err := sh.answer()
	return text.Clip(answer, 200), err
}
