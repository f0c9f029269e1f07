//go:build linux

package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"hecate/internal/host/statedir"
	"hecate/internal/testing/testutil"
)

// uid is the user id and group id of "op", the first of users. Each of the others has the next id.
const uid = 1988

var users = []string{"op", "op2", "op3"}

// bootScript is a host's process 1. Its arguments are the host's directory, its name and the path of sshd.
const bootScript = `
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
mkdir -p -m 1777 vartmp
mount --bind vartmp /var/tmp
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

// Host is one machine on a LAN. All hosts share /srv, like an NFS mount.
type Host struct {
	*machine
	// user is whom the host's commands and files belong to.
	user string
	uid  int
}

// As returns the same host as another user, "op2" or "op3", who can log in to each host where As has been called.
func (h *Host) As(user string) *Host {
	other := &Host{machine: h.machine, user: user, uid: uid + slices.Index(users, user)}
	other.Write(".ssh/id_ed25519", h.lan.read(filepath.Join(h.lan.dir, "key")))
	other.Write(".ssh/authorized_keys", h.lan.read(filepath.Join(h.lan.dir, "key.pub")))
	return other
}

type machine struct {
	Name string
	// Addr is the host's current IP address.
	Addr string

	lan   *LAN
	dir   string   // holds the host's files on this machine
	shell string   // the path of the user's login shell
	port  string   // the name of the host's port on the switch
	disk  string   // the path of the image that AddDisk made, or ""
	net   *process // holds the network namespace, which survives PowerOff
	init  *process // process 1, which holds the other namespaces
}

// Host adds a machine whose user has this login shell, and powers it on.
func (l *LAN) Host(name, shell string) *Host {
	l.t.Helper()
	m := &machine{
		Name:  name,
		Addr:  l.nextAddress(),
		lan:   l,
		dir:   filepath.Join(l.dir, name),
		shell: testutil.NeedProgram(l.t, shell),
		net:   l.newNetwork(),
	}
	h := (&Host{machine: m}).As("op")
	h.port = "port" + strconv.Itoa(l.addresses)
	h.joinSwitch()
	h.writeSystemFiles()

	h.NewHostKey()
	h.PowerOn()
	return h
}

// writeSystemFiles writes the files that bootScript mounts over the machine's own.
func (h *Host) writeSystemFiles() {
	l := h.lan
	hostsFile := filepath.Join(l.dir, "hosts")
	l.write(hostsFile, l.read(hostsFile)+h.Addr+" "+h.Name+"\n", 0o644)
	passwd, group := l.read("/etc/passwd"), l.read("/etc/group")
	for i, user := range users {
		passwd += fmt.Sprintf("%s:x:%d:%[2]d::/home/%[1]s:%[3]s\n", user, uid+i, h.shell)
		group += fmt.Sprintf("%s:x:%d:\n", user, uid+i)
	}
	for file, content := range map[string]string{
		"etc/passwd":      passwd,
		"etc/group":       group,
		"etc/resolv.conf": "nameserver 127.0.0.1\n",
		"etc/machine-id":  statedir.NewID() + statedir.NewID() + "\n",
		"bin/.keep":       "",
	} {
		l.write(filepath.Join(h.dir, file), content, 0o644)
	}
	h.writeSSHDFiles("", noPassword)
}

// PowerOn boots the host, and returns once its sshd listens.
func (h *Host) PowerOn() {
	l := h.lan
	l.t.Helper()
	sshd := testutil.NeedProgram(l.t, "sshd")
	cmd := exec.Command("nsenter", "--net", "--target", h.net.pid(), "sh", "-c", bootScript, "boot", h.dir, h.Name, sshd)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWPID | syscall.CLONE_NEWNS | syscall.CLONE_NEWUTS | syscall.CLONE_NEWIPC,
	}
	h.init = l.startHolder(cmd)
	testutil.Await(l.t, "sshd on "+h.Name, func() (string, bool) {
		const listeningOn22 = ":0016 00000000:0000 0A"
		return h.SSHLog(), strings.Contains(l.read("/proc/"+h.net.pid()+"/net/tcp"), listeningOn22)
	})
	h.mountDisk()
	h.PlugIn()
	l.ip(h.net, "neigh flush dev eth0") // the namespace remembers who did not answer while it was unplugged
}

// PowerOff kills everything on the host. It unplugs the host first, so peers see no connection close.
func (h *Host) PowerOff() {
	h.Unplug()
	h.crashDisk()
	h.init.stop()
	h.awaitDiskDetached()
}

// Path returns the path on this machine of a file in the user's home.
func (h *Host) Path(file string) string { return filepath.Join(h.dir, "home", h.user, file) }

// Write atomically writes a file in the user's home. The file is executable if it starts with #!.
func (h *Host) Write(file, content string) {
	h.lan.t.Helper()
	mode, path := os.FileMode(0o600), h.Path(file)
	if strings.HasPrefix(content, "#!") {
		mode = 0o700
	}
	h.lan.write(path+".new", content, mode)
	h.lan.check(os.Chown(path+".new", h.uid, h.uid))
	h.lan.check(os.Rename(path+".new", path))
	for dir := filepath.Dir(path); dir != filepath.Join(h.dir, "home"); dir = filepath.Dir(dir) {
		h.lan.check(os.Chown(dir, h.uid, h.uid))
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
