//go:build linux

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	_ "hecate/internal/cli" // so that a change to the program makes `go test` run these again

	"hecate/internal/host/version"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for the product's timers, so more run at once than a small machine has cores.
	// A -parallel flag is parsed later, and wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(12, runtime.GOMAXPROCS(0))))
	testnet.Main(m)
}

// buildHecate builds hecate with a version number, and with the race detector if the tests have it. It leaves out debug
// information, which is slow to link and which every host would copy and hash.
func buildHecate(t *testing.T, number string) string {
	t.Helper()
	race := fmt.Sprint("-race=", version.Setting("-race") == "true")
	ldflags := "-s -w -X hecate/internal/host/version.Number=" + number
	return testnet.Build(t, nil, "build", race, "-ldflags", ldflags, "hecate")
}

// hecateOfVersion returns a copy of hecate with another version number, of the form N.NNNN.N. It patches the number in
// one shared build, which is much quicker than linking again.
func hecateOfVersion(t *testing.T, number string) string {
	t.Helper()
	const placeholder = "9.1000.0"
	if len(number) != len(placeholder) {
		t.Fatalf("the version %s must be as long as %s", number, placeholder)
	}
	build, err := os.ReadFile(buildHecate(t, placeholder))
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "hecate")
	// A process that another test forked now would inherit the open file, and running it would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, bytes.ReplaceAll(build, []byte(placeholder), []byte(number)), 0o755); err != nil {
		t.Fatal(err)
	}
	return path
}

// lan is a testnet whose hosts are checked for crashes when the test ends.
type lan struct {
	*testnet.LAN
	t *testing.T
}

// newLAN returns an empty LAN, and lets the test run in parallel with others.
func newLAN(t *testing.T) lan {
	t.Helper()
	t.Parallel()
	return newSerialLAN(t)
}

func newSerialLAN(t *testing.T) lan {
	t.Helper()
	l := lan{testnet.New(t), t}
	l.SSHDSettings = "KexAlgorithms -sntrup761*" // OpenSSH 9's default key exchange is most of the cost of a login
	return l
}

// bare returns a host that has sshd but not hecate.
func (l lan) bare(name, shell string) *testnet.Host {
	l.t.Helper()
	h := l.Host(name, shell)
	l.t.Cleanup(func() { checkDaemonLogs(l.t, h) })
	return h
}

// checkDaemonLogs fails the test if a daemon on the host crashed or had a data race. If the test has failed for another
// reason, it prints the logs.
func checkDaemonLogs(t *testing.T, h *testnet.Host) {
	paths, _ := filepath.Glob(h.Path(".local/state/hecate/*/*.log"))
	for _, path := range paths {
		log, _ := os.ReadFile(path)
		switch {
		case strings.Contains(string(log), "DATA RACE"), strings.Contains(string(log), "goroutine "):
			t.Errorf("%s on %s:\n%s", filepath.Base(path), h.Name, log)
		case t.Failed():
			t.Logf("%s on %s:\n%s", filepath.Base(path), h.Name, log)
		}
	}
}

// host returns a host that has hecate installed.
func (l lan) host(name, shell string) *testnet.Host {
	l.t.Helper()
	h := l.bare(name, shell)
	h.Install(buildHecate(l.t, version.Number), "hecate")
	setTable(h, "")
	return h
}

// pair returns a desk that runs no jobs itself, and a peer that it has added. table is added to its routing table.
func (l lan) pair(table string) (desk, peer *testnet.Host) {
	l.t.Helper()
	desk, peer = l.host("desk", "bash"), l.bare("peer", "bash")
	setTable(desk, "[node.desk]\nslots = 0\n"+table)
	desk.Run("hecate add --yes peer")
	return desk, peer
}

// twoPeers is like pair, with the peers "a" and "b", which have two slots each.
func (l lan) twoPeers(table string) (desk, a, b *testnet.Host) {
	l.t.Helper()
	desk, a, b = l.host("desk", "bash"), l.bare("a", "bash"), l.bare("b", "bash")
	setTable(desk, "[node.desk]\nslots = 0\n[node.a]\nslots = 2\n[node.b]\nslots = 2\n"+table)
	desk.Run("hecate add --yes a b")
	return desk, a, b
}

// threePeers is like pair, with the peers "n1" to "n3", which have one slot each.
func (l lan) threePeers(table string) (desk *testnet.Host, peers []*testnet.Host) {
	l.t.Helper()
	desk = l.host("desk", "bash")
	table += "\n[node.desk]\nslots = 0\n"
	for _, name := range []string{"n1", "n2", "n3"} {
		peers = append(peers, l.bare(name, "bash"))
		table += "[node." + name + "]\nslots = 1\n"
	}
	setTable(desk, table)
	desk.Run("hecate add --yes 'n[1-3]'")
	return desk, peers
}

// setTable replaces a host's routing table. It turns the guard off, because the hosts share the machine's cores and
// would see each other as foreign load.
func setTable(h *testnet.Host, table string) {
	h.Write(".config/hecate/routing.toml", "[guard]\nenabled = false\n"+table)
}

// initProject makes ~/p a git work tree with one committed file, "notes". Git ignores *.csv, target, out and .venv.
func initProject(t *testing.T, h *testnet.Host) {
	testutil.NeedProgram(t, "git")
	h.Run("git config --global user.name x; git config --global user.email x@example.org\n" +
		`git init -q p && cd p && printf '*.csv\ntarget\nout\n.venv\n' >.gitignore && ` +
		"echo committed >notes && git add . && git commit -qm one")
}

// fakeUname makes a host report another system and architecture to commands that arrive over SSH.
func fakeUname(h *testnet.Host, platform string) {
	h.Write("bin/uname", "#!/bin/sh\necho "+platform+"\n")
	h.Write(".bashrc", "PATH=$HOME/bin:$PATH")
}

// gate is a shell command that keeps a job running until the test calls openGate for the job's node.
const gate = "until [ -e ~/go ]; do sleep 0.05; done"

func openGate(h *testnet.Host) { h.Write("go", "") }

// killDaemon sends SIGKILL to the "agent" or the "coordinator". Here and in other tests, the brackets in a pattern keep
// it from matching the shell that runs pgrep.
func killDaemon(h *testnet.Host, daemon string) {
	h.Run("kill -9 $(pgrep -f '[s]erve " + daemon + "')")
}
