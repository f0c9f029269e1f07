//go:build linux

package testnet

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sys/unix"

	"hecate/internal/testing/testutil"
)

// AddDisk gives the user's ~/.local a file system of its own. It can be filled, and when the
// power is cut it loses all that was not synced. Path does not reach into it.
func (h *Host) AddDisk() {
	h.lan.t.Helper()
	h.disk = filepath.Join(h.dir, "disk")
	h.lan.must(exec.Command(testutil.NeedProgram(h.lan.t, "mkfs.ext4"), "-q", "-m0", "-E", "root_owner=1988:1988,nodiscard,lazy_journal_init=1", h.disk, "2G"))
	h.Run("mkdir .local")
	h.mountDisk()
}

func (h *Host) mountDisk() {
	if h.disk != "" {
		h.lan.must(exec.Command("nsenter", "--target", h.init.pid(), "--mount", "--pid", "mount", "-o", "loop,noinit_itable", "/run/disk/disk", "/home/op/.local"))
	}
}

// crashDisk stops the file system where it is, with its journal unwritten.
func (h *Host) crashDisk() {
	const shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN
	if h.disk == "" {
		return
	}
	h.Try("kill -KILL -1") // or programs would see it fail
	dir, err := os.Open("/proc/" + h.init.pid() + "/root/home/op/.local")
	h.lan.check(err)
	defer dir.Close()
	h.lan.check(unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, withoutFlushing))
}

func (h *Host) awaitDisk() {
	if h.disk != "" {
		testutil.Await(h.lan.t, "the disk of "+h.Name+" to be let go", func() (string, bool) {
			out, err := exec.Command(testutil.NeedProgram(h.lan.t, "losetup"), "-j", h.disk).CombinedOutput()
			return string(out), err == nil && len(out) == 0
		})
	}
}

// Hang mounts a file system that never answers, as a dead file server's, on a new directory in the user's home.
func (h *Host) Hang(dir string) {
	h.lan.t.Helper()
	if _, err := os.Stat("/dev/fuse"); err != nil {
		testutil.Lacking(h.lan.t, "/dev/fuse")
	}
	h.Root(fmt.Sprintf(`mkdir %s && exec 9<>/dev/fuse && mount -i -t fuse -o fd=9,rootmode=40000,user_id=%d,group_id=%[2]d hung %[1]s &&
		{ sleep 100000 >/dev/null 2>&1 & }`, dir, uid))
}
