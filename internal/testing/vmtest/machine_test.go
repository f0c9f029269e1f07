//go:build vm && linux

package vmtest

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
)

func TestMain(m *testing.M) { testnet.Main(m) }

// patience bounds every wait. The processor is emulated, and about twenty times slower than the real one.
const patience = 10 * time.Minute

// machine is a virtual machine with hecate installed. Its disk is thrown away when the test ends. It reaches no
// network, and only its sshd can be reached, on a loopback port.
type machine struct {
	t   *testing.T
	ssh []string
}

func boot(t *testing.T) *machine {
	t.Helper()
	image := os.Getenv("HECATE_TEST_VM")
	if image == "" {
		t.Fatal("run these tests with scripts/vm-test")
	}
	program, dir, port := testnet.Build(t, nil, "build", "hecate"), t.TempDir(), freePort(t)
	console := filepath.Join(dir, "console")
	qemu := exec.Command("qemu-system-x86_64", "-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "2048", "-display", "none",
		"-serial", "file:"+console, "-kernel", filepath.Join(image, "kernel"), "-initrd", filepath.Join(image, "initrd"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off",
		"-drive", "if=virtio,format=raw,snapshot=on,file="+filepath.Join(image, "disk"),
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:"+port+"-:22", "-device", "virtio-rng-pci")
	qemu.SysProcAttr, qemu.Stderr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}, os.Stderr
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	m := &machine{t: t, ssh: []string{
		"-F", "none", "-p", port, "-i", filepath.Join(image, "key"), "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes",
		"-o", "UserKnownHostsFile=/dev/null", "-o", "StrictHostKeyChecking=no", "-o", "LogLevel=ERROR", "-o", "ConnectTimeout=20",
		"-o", "ControlMaster=auto", "-o", "ControlPersist=yes", "-o", "ControlPath=" + filepath.Join(dir, "ssh"), "root@127.0.0.1",
	}}
	t.Cleanup(func() {
		if t.Failed() {
			said, _ := os.ReadFile(console)
			t.Logf("the console:\n%s\nthe logs:\n%s", said, m.root().try("tail -n 30 /home/*/.local/state/hecate/*/*.log").Stdout)
		}
		_, _ = qemu.Process.Kill(), qemu.Wait() // which also ends ssh's master
	})
	m.awaitBoot()
	m.install(program)
	return m
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func (m *machine) awaitBoot() {
	m.t.Helper()
	m.root().await("systemctl is-system-running", "^running$")
}

func (m *machine) install(program string) {
	file, err := os.Open(program)
	if err != nil {
		m.t.Fatal(err)
	}
	defer file.Close()
	const line = "cat >/usr/local/bin/hecate && chmod 755 /usr/local/bin/hecate && echo HECATE_DISCOVERY=off >>/etc/environment"
	if result := m.execute(line, file); result.Code != 0 {
		m.t.Fatalf("cannot install hecate: %s", result)
	}
}

// reboot shuts the machine down in order, and returns once it is up again.
func (m *machine) reboot() {
	m.t.Helper()
	const id = "/proc/sys/kernel/random/boot_id"
	before := m.root().run("cat " + id)
	m.root().try("systemctl reboot")
	m.root().await("grep -vc "+before+" "+id, "^1$")
	m.awaitBoot()
}

// execute runs a line of sh as root.
func (m *machine) execute(line string, stdin io.Reader) testnet.Result {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", append(m.ssh, line)...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdin, &stdout, &stderr, time.Second
	_ = cmd.Run() // the exit code tells
	return testnet.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// user runs commands in an account, as a child of root's login. It opens no session of its own.
type user struct {
	*machine
	name string
}

func (m *machine) root() user { return user{m, "root"} }

// in returns the same account, for use in a subtest.
func (u user) in(t *testing.T) user { return user{&machine{t: t, ssh: u.ssh}, u.name} }

// user makes an account with bash, whose key every such account accepts.
func (m *machine) user(name string) user {
	m.t.Helper()
	m.root().run(fmt.Sprintf(`[ -e /etc/skel/.ssh ] || { mkdir -m 700 /etc/skel/.ssh && cd /etc/skel/.ssh &&
		ssh-keygen -q -t ed25519 -N '' -f id_ed25519 && cp id_ed25519.pub authorized_keys &&
		echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >known_hosts; }; useradd -m -s /bin/bash -p '*' %s`, name))
	return user{m, name}
}

// desk makes an account whose coordinator runs no jobs itself. Its table has a node "n", which is the account of node.
func (m *machine) desk(node user, keys string) user {
	m.t.Helper()
	desk := m.user(node.name + "-desk")
	desk.write(".config/hecate/routing.toml",
		"[guard]\nenabled = false\n[node.vm]\nslots = 0\n[node.n]\nssh = \""+node.name+"@localhost\"\n"+keys)
	return desk
}

func (u user) try(line string) testnet.Result {
	if u.name != "root" {
		line = fmt.Sprintf("setpriv --reuid=%[1]s --regid=%[1]s --init-groups --reset-env env HECATE_DISCOVERY=off sh -c %s", u.name, text.Quote("cd; "+line))
	}
	return u.execute(line, nil)
}

// run is try for a line that must succeed. It returns its stdout, trimmed.
func (u user) run(line string) string {
	u.t.Helper()
	result := u.try(line)
	if result.Code != 0 {
		u.t.Fatalf("as %s: %s\n%s", u.name, line, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// login runs a line in a session of its own, through sshd and PAM, and logs out.
func (u user) login(line string) string {
	u.t.Helper()
	return u.run("ssh localhost " + text.Quote(line))
}

func (u user) write(file, content string) {
	u.t.Helper()
	u.run(fmt.Sprintf("mkdir -p %s && printf %%s %s >%s", filepath.Dir(file), text.Quote(content), file))
}

// await runs a line until its output matches a regular expression, and returns the output.
func (u user) await(line, pattern string) string {
	u.t.Helper()
	for wanted, begin := regexp.MustCompile("(?m)"+pattern), time.Now(); ; time.Sleep(time.Second) {
		if result := u.try(line); wanted.MatchString(result.Stdout) {
			return result.Stdout
		} else if time.Since(begin) > patience {
			u.t.Fatalf("gave up waiting for /%s/ from `%s` as %s; last saw: %s", pattern, line, u.name, result)
		}
	}
}

// expect checks a line's exit code, and that its output matches each regular expression.
func (u user) expect(line string, code int, patterns ...string) {
	u.t.Helper()
	result := u.try(line)
	if result.Code != code {
		u.t.Errorf("%s\nwant exit %d, got %s", line, code, result)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(result.Stdout + result.Stderr) {
			u.t.Errorf("%s\nwant /%s/, got %s", line, pattern, result)
		}
	}
}
