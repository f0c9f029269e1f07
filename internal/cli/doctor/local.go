package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// program is an external program that hecate runs.
type program struct {
	name, path  string
	aptPackage  string
	brewPackage string
	ifMissing   Outcome
	// missing says where hecate looked, and effect says what does not work without the program.
	missing, effect string
}

func checkSSH(ctx context.Context) Result {
	return program{
		name: "ssh", path: "ssh", aptPackage: "openssh-client", brewPackage: "openssh",
		ifMissing: Failed, missing: "it is not on the PATH", effect: "no other machine can be reached",
	}.check(ctx)
}

func checkTmux(ctx context.Context) Result {
	path, _ := environ.Env(os.Environ()).Find("tmux")
	return program{
		name: "tmux", path: path, aptPackage: "tmux", brewPackage: "tmux",
		ifMissing: Warning, missing: environ.NotFound("it"), effect: "jobs on this machine cannot be attached to",
	}.check(ctx)
}

// check reports the program's version, or how to install it.
func (p program) check(ctx context.Context) Result {
	output, err := exec.CommandContext(ctx, p.path, "-V").CombinedOutput()
	if err == nil {
		version, _, _ := strings.Cut(text.LastLine(string(output)), ",")
		return passed(p.name, version)
	}
	install := "apt install " + p.aptPackage
	if runtime.GOOS == "darwin" {
		install = "brew install " + p.brewPackage
	}
	return problem(p.name, p.ifMissing, p.missing+", or it does not run, so "+p.effect,
		"install it, as with `"+install+"`")
}

// checkKeys looks for a key that ssh can use without a prompt. Whether a node accepts the key shows in that node's
// own check.
func checkKeys(ctx context.Context) Result {
	var locked string // the first key that needs a passphrase
	for _, name := range defaultIdentityFiles(ctx) {
		path := environ.ExpandHome(name)
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.Mode().Perm()&0o077 != 0:
			return problem("keys", Failed, "others may read "+name+", so ssh does not use it",
				"run `chmod 600 "+text.Quote(path)+"`")
		case succeeds(ctx, "ssh-keygen", "-y", "-P", "", "-f", path):
			return passed("keys", name+" needs no passphrase")
		default:
			locked = cmp.Or(locked, name)
		}
	}
	switch {
	case succeeds(ctx, "ssh-add", "-l"):
		return passed("keys", "ssh-agent has one, for as long as it runs")
	case locked != "":
		return problem("keys", Warning, locked+" needs a passphrase, and no ssh-agent has it",
			"run `ssh-add`, or `hecate login NODE` for each node")
	}
	return problem("keys", Warning, "ssh has no default key",
		"run `ssh-keygen -t ed25519`, and then `ssh-copy-id HOST` for each machine")
}

// defaultIdentityFiles lists the key files that ssh tries for a host that its configuration does not mention.
func defaultIdentityFiles(ctx context.Context) (names []string) {
	settings, _ := exec.CommandContext(ctx, "ssh", "-G", "-T", "any.invalid").Output() // -G does not connect
	for line := range strings.Lines(string(settings)) {
		if name, ok := strings.CutPrefix(strings.TrimSpace(line), "identityfile "); ok {
			names = append(names, name)
		}
	}
	return names
}

func succeeds(ctx context.Context, name string, args ...string) bool {
	return exec.CommandContext(ctx, name, args...).Run() == nil
}

// minFreeSpace leaves room for an upgrade and for the database.
const minFreeSpace = 200 * units.MB

// checkState checks that the state directory is writable and has free space.
func checkState(dir statedir.Dir) Result {
	entries, _ := os.ReadDir(dir.Machine)
	for _, entry := range entries {
		path := dir.Path(entry.Name())
		if err := unix.Access(path, unix.R_OK|unix.W_OK); errors.Is(err, os.ErrPermission) {
			return problem("state", Failed, "cannot write to "+path+": "+err.Error(),
				"take ownership of it, and run `chmod -R u+rwX "+text.Quote(dir.Machine)+"`")
		}
	}
	probe := dir.Path(".doctor")
	defer os.Remove(probe)
	if err := statedir.WriteFile(probe, []byte("x")); err != nil {
		return problem("state", Failed, "cannot write there: "+err.Error(),
			"free some space, or set HECATE_HOME to a directory on another disk")
	}
	usage, err := disk.Usage(dir.Machine)
	if err != nil {
		return passed("state", dir.Root)
	}
	free := int64(usage.Free)
	detail := fmt.Sprintf("%s, with %s free", dir.Root, units.Bytes(free))
	if free < minFreeSpace {
		return problem("state", Warning, detail, "free some space; `hecate clean` deletes hecate's caches")
	}
	return passed("state", detail)
}

func checkTable(at tablefile.Location) Result {
	table, err := tablefile.Load(at)
	if err != nil {
		return problem("table", Failed, err.Error(),
			"edit it until `hecate check` passes; no job can be submitted until then")
	}
	if _, err := os.Stat(at.Path); err != nil {
		return passed("table", "there is none, so the defaults apply; `hecate init` writes one")
	}
	nodes, types := text.Count(len(table.Nodes), "node"), text.Count(len(table.TypeNames()), "job type")
	return passed("table", at.Path+", with "+nodes+" and "+types)
}
