//go:build vm && linux

package vmtest

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"hecate/internal/testing/testnet"
)

func TestMain(m *testing.M) { testnet.Main(m) }

// waitLimit bounds every wait. The processor is emulated, and about twenty times slower than the real one.
const waitLimit = 10 * time.Minute

// machine is a virtual machine with hecate installed. Its disk is discarded when the test ends. It has no
// network access, except that its sshd is forwarded to a loopback port.
type machine struct {
	t *testing.T
	// ssh holds the arguments that log in as root.
	ssh []string
}

func boot(t *testing.T) *machine {
	t.Helper()
	image := os.Getenv("HECATE_TEST_VM")
	if image == "" {
		t.Fatal("run these tests with scripts/vm-test")
	}
	program := testnet.Build(t, nil, "build", "hecate")
	dir, port := t.TempDir(), freePort(t)
	console := filepath.Join(dir, "console")
	qemu := qemuCommand(image, console, port)
	if err := qemu.Start(); err != nil {
		t.Fatal(err)
	}
	m := &machine{t: t, ssh: sshArgs(filepath.Join(image, "key"), filepath.Join(dir, "ssh"), port)}
	t.Cleanup(func() {
		if t.Failed() {
			output, _ := os.ReadFile(console)
			logs := m.root().try("tail -n 30 /home/*/.local/state/hecate/*/*.log")
			t.Logf("the console:\n%s\nthe logs:\n%s", output, logs.Stdout)
		}
		_ = qemu.Process.Kill() // ssh's control master exits when its connection closes
		_ = qemu.Wait()
	})
	m.awaitBoot()
	m.install(program)
	return m
}

// qemuCommand boots the files in the directory image. It writes the serial console to a file, and forwards a
// loopback port to sshd.
func qemuCommand(image, console, port string) *exec.Cmd {
	qemu := exec.Command("qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "max", "-smp", "2", "-m", "2048", "-display", "none", "-serial", "file:"+console,
		"-kernel", filepath.Join(image, "kernel"), "-initrd", filepath.Join(image, "initrd"),
		"-append", "root=/dev/vda rw console=ttyS0 quiet mitigations=off",
		"-drive", "if=virtio,format=raw,snapshot=on,file="+filepath.Join(image, "disk"),
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:"+port+"-:22",
		"-device", "virtio-rng-pci")
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	qemu.Stderr = os.Stderr
	return qemu
}

// sshArgs log in as root over one shared connection, without using the user's own ssh files.
func sshArgs(key, controlPath, port string) []string {
	return []string{
		"-F", "none", "-p", port, "-i", key, "-o", "IdentitiesOnly=yes", "-o", "BatchMode=yes",
		"-o", "UserKnownHostsFile=/dev/null", "-o", "StrictHostKeyChecking=no",
		"-o", "LogLevel=ERROR", "-o", "ConnectTimeout=20",
		"-o", "ServerAliveInterval=20", // a reboot may leave the master connection open
		"-o", "ControlMaster=auto", "-o", "ControlPersist=yes", "-o", "ControlPath=" + controlPath,
		"root@127.0.0.1",
	}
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
	m.root().await("systemctl is-system-running", "^(running|degraded)$") // on a busy host, some unit may time out
}

func (m *machine) install(program string) {
	file, err := os.Open(program)
	if err != nil {
		m.t.Fatal(err)
	}
	defer file.Close()
	const line = "cat >/usr/local/bin/hecate && chmod 755 /usr/local/bin/hecate && " +
		"echo HECATE_DISCOVERY=off >>/etc/environment"
	if result := m.execute(line, file); result.Code != 0 {
		m.t.Fatalf("cannot install hecate: %s", result)
	}
}

// reboot shuts the machine down cleanly, and returns once it is up again.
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
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", append(m.ssh, line)...)
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, &stdout, &stderr
	cmd.WaitDelay = time.Second
	_ = cmd.Run() // the caller checks the exit code
	return testnet.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}
