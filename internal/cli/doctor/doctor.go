// Package doctor examines a set-up, and says how to cure what is wrong with it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"
	"golang.org/x/sys/unix"

	"hecate/discovery"
	"hecate/internal/client"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/host/tablefile"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/route"
)

// Outcome is how a check went.
type Outcome string

// The outcomes. With a warning something cannot be used; with a failure, something that is needed.
const (
	OK      Outcome = "ok"
	Skipped Outcome = "skipped"
	Warning Outcome = "warning"
	Failed  Outcome = "failed"
)

// Result is one check's.
type Result struct {
	Check   string  `json:"check"`
	Outcome Outcome `json:"outcome"`
	Detail  string  `json:"detail"`
	// Cure is nil if there is nothing to cure.
	Cure *string `json:"cure"`
}

func well(check, detail string) Result { return Result{Check: check, Outcome: OK, Detail: detail} }

func ill(check string, outcome Outcome, detail, cure string) Result {
	return Result{Check: check, Outcome: outcome, Detail: detail, Cure: &cure}
}

// Examine runs every check. config is the --config flag. It starts the coordinator, if it can.
func Examine(ctx context.Context, config string) []Result {
	results := []Result{
		program(ctx, "ssh", Failed, "openssh-client", "no other machine can be reached"), keys(ctx),
		program(ctx, "tmux", Warning, "tmux", "jobs on this machine cannot be attached to"),
	}
	c, err := client.New(config)
	if err != nil {
		return append(results, ill("state", Failed, err.Error(), "make that directory yours, or set HECATE_HOME to one that is"))
	}
	defer c.Close()
	table, tableErr := tablefile.Load(c.Table)
	results = append(results, state(c.Home), checkTable(c.Table, table, tableErr))
	nodes, err := client.Ask(ctx, c, clientapi.Nodes, wire.None{})
	if err != nil {
		return append(results, ill("coordinator", Failed, err.Error(), "mend that; its log is "+c.Coordinator().LogPath()))
	}
	results = append(results, multicast(ctx, c.Overview().Discovery, nodes))
	for _, n := range nodes {
		if n.State != clientapi.Seen {
			results = append(results, node(n))
		}
	}
	return results
}

func program(ctx context.Context, name string, lacking Outcome, debian, effect string) Result {
	path, where := name, "it is not on the PATH"
	if name == "tmux" {
		path, _ = environ.Env(os.Environ()).Find(name)
		where = environ.NotFound("it")
	}
	version, err := exec.CommandContext(ctx, path, "-V").CombinedOutput()
	if err == nil {
		return well(name, strings.Split(text.LastLine(string(version)), ",")[0])
	}
	cure := "install it, as with `apt install " + debian + "`"
	if runtime.GOOS == "darwin" {
		cure = "install it, as with `brew install " + strings.TrimSuffix(debian, "-client") + "`"
	}
	return ill(name, lacking, where+", or it does not run, so "+effect, cure)
}

// keys looks where ssh does for a host that its configuration says nothing of. Each node's own check shows whether one opens it.
func keys(ctx context.Context) Result {
	settings, _ := exec.CommandContext(ctx, "ssh", "-G", "-T", "any.invalid").Output() // which dials nothing
	inAgent, locked := exec.CommandContext(ctx, "ssh-add", "-l").Run() == nil, ""
	for line := range strings.Lines(string(settings)) {
		name, isKey := strings.CutPrefix(strings.TrimSpace(line), "identityfile ")
		path := environ.ExpandHome(name)
		switch info, err := os.Stat(path); {
		case !isKey || err != nil:
		case info.Mode().Perm()&0o077 != 0:
			return ill("keys", Failed, "others may read "+name+", so ssh does not use it", "run `chmod 600 "+text.Quote(path)+"`")
		case exec.CommandContext(ctx, "ssh-keygen", "-y", "-P", "", "-f", path).Run() == nil:
			return well("keys", name+" needs no passphrase")
		default:
			locked = cmp.Or(locked, name)
		}
	}
	if inAgent {
		return well("keys", "ssh-agent has one, for as long as it runs")
	} else if locked != "" {
		return ill("keys", Warning, locked+" needs a passphrase, and no ssh-agent has it", "run `ssh-add`, or `hecate login NODE` for each node")
	}
	return ill("keys", Warning, "ssh has no key that it tries on every host", "run `ssh-keygen -t ed25519`, and then `ssh-copy-id HOST` for each machine")
}

// leastFree leaves room for an upgrade and the database.
const leastFree = 200 * units.MB

func state(dir statedir.Dir) Result {
	entries, _ := os.ReadDir(dir.Machine)
	for _, entry := range entries {
		if err := unix.Access(dir.Path(entry.Name()), unix.R_OK|unix.W_OK); errors.Is(err, os.ErrPermission) {
			return ill("state", Failed, "cannot write to "+dir.Path(entry.Name())+": "+err.Error(), "make it yours, and run `chmod -R u+rwX "+text.Quote(dir.Machine)+"`")
		}
	}
	probe := dir.Path(".doctor")
	defer os.Remove(probe)
	if err := statedir.WriteFile(probe, []byte("x")); err != nil {
		return ill("state", Failed, "cannot write there: "+err.Error(), "free some space, or set HECATE_HOME to a directory on another disk")
	}
	usage, err := disk.Usage(dir.Machine)
	if err != nil {
		return well("state", dir.Root)
	}
	detail := fmt.Sprintf("%s, with %s free", dir.Root, units.Bytes(int64(usage.Free)))
	if int64(usage.Free) < leastFree {
		return ill("state", Warning, detail, "free some space; `hecate clean` frees what hecate can do without")
	}
	return well("state", detail)
}

func checkTable(at tablefile.Location, table *route.Table, err error) Result {
	if err != nil {
		return ill("table", Failed, err.Error(), "edit it until `hecate check` passes; no job can be submitted until then")
	} else if _, err := os.Stat(at.Path); err != nil {
		return well("table", "there is none, so the defaults apply; `hecate init` writes one")
	}
	return well("table", at.Path+", with "+text.Count(len(table.Nodes), "node")+" and "+text.Count(len(table.TypeNames()), "job type"))
}

func multicast(ctx context.Context, on bool, nodes []clientapi.NodeDetail) Result {
	const byName = "; `hecate add HOST` works without it"
	if !on {
		return Result{Check: "multicast", Outcome: Skipped, Detail: "discovery is off"}
	}
	switch links, heard := discovery.Echo(ctx); {
	case len(links) == 0:
		return ill("multicast", Warning, "no interface is up with an IPv4 address and multicast, so no machine can be found", "connect to the LAN"+byName)
	case !heard && runtime.GOOS == "darwin":
		return ill("multicast", Warning, "nobody answers on "+text.List(links, 3)+", not even this machine",
			ssh.LocalNetworkCure+", and let UDP port 5353 through the firewall")
	case !heard:
		return ill("multicast", Warning, "nobody answers on "+text.List(links, 3)+", not even this machine", "let UDP port 5353 through the firewall"+byName)
	default:
		detail := "it works on " + text.List(links, 3)
		if seen := len(slices.DeleteFunc(slices.Clone(nodes), func(n clientapi.NodeDetail) bool { return n.State != clientapi.Seen })); seen > 0 {
			detail += ", where " + text.Count(seen, "machine") + " could be added"
		}
		return well("multicast", detail)
	}
}
