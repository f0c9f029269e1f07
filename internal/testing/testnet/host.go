//go:build linux

package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"hecate/internal/host/statedir"
	"hecate/internal/testing/testutil"
)

const uid = 1988

// boot is a host's process 1, given its directory, its name and sshd.
const boot = `
exec 2>&1
set -e
mount --make-rprivate /
mount -t proc proc /proc
echo "$2" >/proc/sys/kernel/hostname
cd "$1"
for file in passwd group shadow resolv.conf machine-id; do
	[ ! -e "/etc/$file" ] || mount --bind "etc/$file" "/etc/$file"
done
mount --bind ../hosts /etc/hosts
mount --bind home /home
mount --bind bin /usr/local/bin
mount --bind ../srv /srv
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/sshd /run/disk
mount --bind . /run/disk
cp host_key sshd_config /run/
exec 3<&0 4>>sshd.log
mount -t tmpfs -o mode=1777 tmpfs /tmp
cd /
"$3" -D -e -f /run/sshd_config 2>&4 &
echo ready
cat <&3 >/dev/null &
wait $! # which also reaps orphans
`

const sshdConfig = `HostKey /run/host_key
PidFile none
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
MaxStartups 100
`

// Host is one machine on a LAN. Its /srv is shared by all, as an NFS mount would be.
type Host struct {
	Name string
	// Addr is its present address.
	Addr string

	lan        *LAN
	dir, shell string
	port       string // on the switch
	disk       string // its image, if it has one
	net, init  *process
}

// Host adds a machine whose user has this login shell, and powers it on.
func (l *LAN) Host(name, shell string) *Host {
	l.t.Helper()
	l.hosts++
	h := &Host{
		Name: name, Addr: subnet + strconv.Itoa(l.hosts), lan: l, dir: filepath.Join(l.dir, name),
		shell: testutil.NeedProgram(l.t, shell), port: "port" + strconv.Itoa(l.hosts), net: l.newNetwork(),
	}
	l.ip(l.net, fmt.Sprintf("link add %s type veth peer name eth0 netns %s", h.port, h.net.pid()), "link set "+h.port+" master switch")
	l.ip(h.net, "link set lo up", "addr add "+h.Addr+"/24 dev eth0", "link set eth0 up")
	l.write(filepath.Join(l.dir, "hosts"), l.read(filepath.Join(l.dir, "hosts"))+h.Addr+" "+name+"\n", 0o644)
	for file, content := range map[string]string{
		"etc/passwd":      l.read("/etc/passwd") + fmt.Sprintf("op:x:%d:%d::/home/op:%s\n", uid, uid, h.shell),
		"etc/group":       l.read("/etc/group") + fmt.Sprintf("op:x:%d:\n", uid),
		"etc/shadow":      otherShadows + "op:*:20000::::::\n",
		"etc/resolv.conf": "nameserver 127.0.0.1\n",
		"etc/machine-id":  statedir.NewID() + statedir.NewID() + "\n",
		"sshd_config":     sshdConfig,
		"bin/.keep":       "",
	} {
		l.write(filepath.Join(h.dir, file), content, 0o644)
	}
	h.Write(".ssh/id_ed25519", l.read(filepath.Join(l.dir, "key")))
	h.Write(".ssh/authorized_keys", l.read(filepath.Join(l.dir, "key.pub")))
	h.NewHostKey()
	h.PowerOn()
	return h
}

// NewHostKey gives the host another key, from its next start on.
func (h *Host) NewHostKey() {
	key := filepath.Join(h.dir, "host_key")
	_ = os.Remove(key)
	h.lan.must(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
}

// ConfigureSSH restarts the host with settings that beat those in its sshd_config. shadow is the rest of its
// user's line in /etc/shadow, after the name.
func (h *Host) ConfigureSSH(settings, shadow string) {
	h.PowerOff()
	h.lan.write(filepath.Join(h.dir, "sshd_config"), settings+"\n"+sshdConfig, 0o644)
	h.lan.write(filepath.Join(h.dir, "etc", "shadow"), otherShadows+"op:"+shadow+"\n", 0o644)
	h.PowerOn()
}

const otherShadows = "root:*:20000::::::\nsshd:*:20000::::::\n"

// Fingerprint returns that of its host key.
func (h *Host) Fingerprint() string {
	out, err := exec.Command("ssh-keygen", "-l", "-f", filepath.Join(h.dir, "host_key.pub")).Output()
	h.lan.check(err)
	return strings.Fields(string(out))[1]
}

// PowerOn boots the host, and returns once its sshd listens.
func (h *Host) PowerOn() {
	l := h.lan
	l.t.Helper()
	cmd := exec.Command("nsenter", "--net", "--target", h.net.pid(), "sh", "-c", boot, "boot", h.dir, h.Name, testutil.NeedProgram(l.t, "sshd"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC}
	h.init = l.hold(cmd)
	testutil.Await(l.t, "sshd on "+h.Name, func() (string, bool) {
		const listeningOn22 = ":0016 00000000:0000 0A"
		return l.read(filepath.Join(h.dir, "sshd.log")), strings.Contains(l.read("/proc/"+h.net.pid()+"/net/tcp"), listeningOn22)
	})
	h.mountDisk()
	h.Mend()
}

// PowerOff kills everything on the host. It is unplugged first, so that its peers hear only silence.
func (h *Host) PowerOff() {
	h.Cut()
	h.crashDisk()
	h.init.stop()
	h.awaitDisk()
}

// Cut unplugs the host's cable.
func (h *Host) Cut() { h.lan.ip(h.lan.net, "link set "+h.port+" down") }

// Mend plugs it in again.
func (h *Host) Mend() { h.lan.ip(h.lan.net, "link set "+h.port+" up") }

// Move gives the host another address. Its name still resolves to the old one.
func (h *Host) Move() {
	h.lan.hosts++
	h.Addr = subnet + strconv.Itoa(h.lan.hosts)
	h.lan.ip(h.net, "addr flush dev eth0", "addr add "+h.Addr+"/24 dev eth0")
}

// Wire joins two hosts by a cable of their own, on a second network, and returns the far end's address.
func (h *Host) Wire(far *Host) string {
	h.lan.ip(h.net, "link add eth1 type veth peer name eth1 netns "+far.net.pid(), "addr add 10.89.0.1/24 dev eth1", "link set eth1 up")
	h.lan.ip(far.net, "addr add 10.89.0.2/24 dev eth1", "link set eth1 up")
	return "10.89.0.2"
}

// Path returns where a file of the user's home lies on this machine.
func (h *Host) Path(file string) string { return filepath.Join(h.dir, "home", "op", file) }

// Write puts a file in the user's home, whole at once. One that starts with #! is executable.
func (h *Host) Write(file, content string) {
	h.lan.t.Helper()
	mode, path := os.FileMode(0o600), h.Path(file)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	h.lan.write(path+".new", content, mode)
	h.lan.check(os.Chown(path+".new", uid, uid), os.Rename(path+".new", path))
	for dir := filepath.Dir(path); dir != filepath.Join(h.dir, "home"); dir = filepath.Dir(dir) {
		h.lan.check(os.Chown(dir, uid, uid))
	}
}

// Install puts a program in the host's /usr/local/bin.
func (h *Host) Install(program, name string) {
	target := filepath.Join(h.dir, "bin", name)
	_ = os.Remove(target)
	if os.Link(program, target) != nil {
		h.lan.must(exec.Command("cp", program, target))
	}
}

// SSHLog returns what its sshd has logged.
func (h *Host) SSHLog() string { return h.lan.read(filepath.Join(h.dir, "sshd.log")) }
