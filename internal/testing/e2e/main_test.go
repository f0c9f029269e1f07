//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	_ "hecate/internal/cli" // so that a change to the program makes `go test` run these again

	"hecate/internal/host/version"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

func TestMain(m *testing.M) { testnet.Main(m) }

// program builds hecate under a version number, with the race detector if the tests have it.
func program(t *testing.T, number string) string {
	t.Helper()
	return testnet.Build(t, nil, "build", fmt.Sprint("-race=", version.Setting("-race") == "true"), "-ldflags", "-X hecate/internal/host/version.Number="+number, "hecate")
}

// noGuard goes in every table but those of the guard's own tests: the hosts share the machine's cores.
const noGuard = "[guard]\nenabled = false\n"

// lan is a testnet whose hosts are checked for crashes at the end.
type lan struct {
	*testnet.LAN
	t *testing.T
}

func newLAN(t *testing.T) lan {
	t.Helper()
	t.Parallel()
	return lan{testnet.New(t), t}
}

// bare returns a host that has only sshd.
func (l lan) bare(name, shell string) *testnet.Host {
	l.t.Helper()
	h := l.Host(name, shell)
	l.t.Cleanup(func() {
		logs, _ := filepath.Glob(h.Path(".local/state/hecate/*/*.log"))
		for _, path := range logs {
			log, _ := os.ReadFile(path)
			if crashed := strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "goroutine "); crashed {
				l.t.Errorf("%s on %s:\n%s", filepath.Base(path), name, log)
			} else if l.t.Failed() {
				l.t.Logf("%s on %s:\n%s", filepath.Base(path), name, log)
			}
		}
	})
	return h
}

// host returns one that has hecate too.
func (l lan) host(name, shell string) *testnet.Host {
	l.t.Helper()
	h := l.bare(name, shell)
	h.Install(program(l.t, version.Number), "hecate")
	setTable(h, "")
	return h
}

// pair returns a desk that runs no jobs itself, and a peer that it has added.
func (l lan) pair(table string) (desk, peer *testnet.Host) {
	l.t.Helper()
	desk, peer = l.host("desk", "bash"), l.bare("peer", "bash")
	setTable(desk, "[node.desk]\nslots = 0\n"+table)
	desk.Run("hecate add --yes peer")
	return desk, peer
}

// twoPeers returns a desk that runs no jobs itself, and two peers with two slots each that it has added.
func (l lan) twoPeers(table string) (desk, a, b *testnet.Host) {
	l.t.Helper()
	desk, a, b = l.host("desk", "bash"), l.bare("a", "bash"), l.bare("b", "bash")
	setTable(desk, "[node.desk]\nslots = 0\n[node.a]\nslots = 2\n[node.b]\nslots = 2\n"+table)
	desk.Run("hecate add --yes a b")
	return desk, a, b
}

// holds checks the output of a line, with its white space folded.
func holds(t *testing.T, h *testnet.Host, line, want string) {
	t.Helper()
	if result := h.Try(line); strings.Join(strings.Fields(result.Stdout), " ") != want {
		t.Errorf("%s\nwant %q, got %s", line, want, result)
	}
}

// project makes ~/p a git work tree with one commit, in which *.csv, target and out are ignored.
func project(t *testing.T, h *testnet.Host) {
	testutil.NeedProgram(t, "git")
	h.Run(`git config --global user.name x; git config --global user.email x@example.org
git init -q p && cd p && printf '*.csv\ntarget\nout\n.venv\n' >.gitignore && echo committed >notes && git add . && git commit -qm one`)
}

func setTable(h *testnet.Host, table string) { h.Write(".config/hecate/routing.toml", noGuard+table) }

// gate is a line for a job that waits until open is called for its node.
const gate = "until [ -e ~/go ]; do sleep 0.05; done"

func open(h *testnet.Host) { h.Write("go", "") }

// kill ends a daemon with SIGKILL. Its pattern is written so as not to match the shell that runs it.
func kill(h *testnet.Host, daemon string) {
	h.Run("kill -9 $(pgrep -f '[s]erve " + daemon + "')")
}

type jobJSON struct {
	State, Reason string
	Node          *string
	ExitCode      *int `json:"exit_code"`
	Attempt       int
}

func decode[T any](t *testing.T, data string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(data), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, data)
	}
	return value
}

// expect checks a command's exit code, and that its output holds each of the phrases.
func expect(t *testing.T, result testnet.Result, code int, phrases ...string) {
	t.Helper()
	if result.Code != code {
		t.Errorf("want exit %d, got %s", code, result)
	}
	for _, phrase := range phrases {
		if !strings.Contains(result.Stdout+result.Stderr, phrase) {
			t.Errorf("want %q in the output, got %s", phrase, result)
		}
	}
}
