//go:build linux

package testnet

import (
	"bufio"
	"errors"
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

// LAN is a switch with hosts on it. Every host has a user "op", with one key that all accept.
type LAN struct {
	t     testing.TB
	dir   string
	net   *process
	hosts int
}

// New returns an empty LAN, or skips the test if the machine cannot make one.
func New(t testing.TB) *LAN {
	t.Helper()
	if os.Geteuid() != 0 {
		testutil.Lacking(t, "root, to make network namespaces")
	}
	for _, program := range []string{"ip", "nsenter", "unshare", "ssh", "ssh-keygen", "sshd"} {
		testutil.NeedProgram(t, program)
	}
	if out, err := exec.Command("unshare", "--net", "--pid", "--fork", "--mount-proc", "true").CombinedOutput(); err != nil {
		testutil.Lacking(t, fmt.Sprintf("permission to make namespaces (%s)", out))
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

// process is one that holds namespaces. It exits when its stdin closes, so it cannot outlive the test.
type process struct {
	*exec.Cmd
	stop func()
}

// hold starts a command that prints "ready" and then waits for its stdin to close.
func (l *LAN) hold(cmd *exec.Cmd) *process {
	l.t.Helper()
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	l.check(inErr, outErr, cmd.Start())
	p := &process{Cmd: cmd, stop: sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })}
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
	return l.hold(cmd)
}

func (l *LAN) ip(network *process, commands ...string) {
	l.t.Helper()
	cmd := exec.Command("nsenter", "--net", "--target", network.pid(), testutil.NeedProgram(l.t, "ip"), "-batch", "-")
	cmd.Stdin = strings.NewReader(strings.Join(commands, "\n") + "\n")
	l.must(cmd)
}

func (l *LAN) must(cmd *exec.Cmd) {
	l.t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		l.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
}

func (l *LAN) check(errs ...error) {
	l.t.Helper()
	if err := errors.Join(errs...); err != nil {
		l.t.Fatal(err)
	}
}

func (l *LAN) read(path string) string {
	l.t.Helper()
	data, err := os.ReadFile(path)
	l.check(err)
	return string(data)
}

// write keeps a file's inode, which may be mounted in a host.
func (l *LAN) write(path, content string, mode os.FileMode) {
	l.t.Helper()
	l.check(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode))
}
