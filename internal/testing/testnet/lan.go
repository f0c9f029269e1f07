//go:build linux

package testnet

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"hecate/internal/testing/testutil"
)

const subnet = "10.88.0."

// LAN is a switch with hosts on it. Every host has a user "op", whose key every host accepts.
type LAN struct {
	// SSHDSettings are lines for the sshd_config of each host that is added later.
	SSHDSettings string

	t         testing.TB
	dir       string
	net       *process // holds the switch's network namespace
	addresses int      // how many have been given out
}

var probeNamespaces = sync.OnceValue(func() error {
	return run(exec.Command("unshare", "--net", "--pid", "--fork", "--mount-proc", "true"))
})

// New returns an empty LAN, or skips the test if the machine cannot make one.
func New(t testing.TB) *LAN {
	t.Helper()
	if os.Geteuid() != 0 {
		testutil.Lacking(t, "root, to make network namespaces")
	}
	for _, program := range []string{"ip", "nsenter", "unshare", "ssh", "ssh-keygen", "sshd"} {
		testutil.NeedProgram(t, program)
	}
	if err := probeNamespaces(); err != nil {
		testutil.Lacking(t, fmt.Sprintf("permission to make namespaces (%v)", err))
	}
	l := &LAN{t: t, dir: t.TempDir()}
	l.net = l.newNetwork()
	l.ip(l.net, "link add switch type bridge mcast_snooping 0", "link set switch up")
	l.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "op", "-f", filepath.Join(l.dir, "key")))
	l.write(filepath.Join(l.dir, "hosts"), "127.0.0.1 localhost\n", 0o644)
	l.check(os.Mkdir(filepath.Join(l.dir, "srv"), 0o755))
	l.check(os.Chown(filepath.Join(l.dir, "srv"), uid, uid))
	return l
}

func (l *LAN) nextAddress() string {
	l.addresses++
	return subnet + strconv.Itoa(l.addresses)
}

// process keeps namespaces alive. It exits when its stdin closes, so it cannot outlive the test.
type process struct {
	*exec.Cmd
	stop func()
}

// startHolder starts a command that prints "ready" and then waits for its stdin to close.
func (l *LAN) startHolder(cmd *exec.Cmd) *process {
	l.t.Helper()
	_, err := cmd.StdinPipe()
	l.check(err)
	out, err := cmd.StdoutPipe()
	l.check(err)
	l.check(cmd.Start())
	p := &process{Cmd: cmd, stop: sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})}
	l.t.Cleanup(p.stop)
	if line, _ := bufio.NewReader(out).ReadString('\n'); line != "ready\n" {
		l.t.Fatalf("%s did not start: %s", cmd.Args[0], line)
	}
	return p
}

func (p *process) pid() string { return strconv.Itoa(p.Process.Pid) }

func (l *LAN) newNetwork() *process {
	cmd := exec.Command("sh", "-c", "echo ready; exec cat")
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return l.startHolder(cmd)
}

// ip runs commands of ip(8) in a network namespace.
func (l *LAN) ip(network *process, commands ...string) {
	l.t.Helper()
	cmd := exec.Command("nsenter", "--net", "--target", network.pid(), testutil.NeedProgram(l.t, "ip"), "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	l.must(cmd)
}

func (l *LAN) must(cmd *exec.Cmd) {
	l.t.Helper()
	l.check(run(cmd))
}

func (l *LAN) check(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *LAN) read(path string) string {
	l.t.Helper()
	data, err := os.ReadFile(path)
	l.check(err)
	return string(data)
}

// write overwrites a file in place, because its inode may be bind-mounted in a host.
func (l *LAN) write(path, content string, mode os.FileMode) {
	l.t.Helper()
	l.check(os.MkdirAll(filepath.Dir(path), 0o755))
	l.check(os.WriteFile(path, []byte(content), mode))
}
