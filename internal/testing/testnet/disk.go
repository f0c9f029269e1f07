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

// AddDisk gives the user's ~/.local a file system of its own. A test can fill it, and PowerOff loses whatever was not
// synced to it. Files on it cannot be reached through Path.
func (h *Host) AddDisk() {
	h.lan.t.Helper()
	h.disk = filepath.Join(h.dir, "disk")
	mkfs := testutil.NeedProgram(h.lan.t, "mkfs.ext4")
	options := fmt.Sprintf("root_owner=%d:%[1]d,nodiscard,lazy_journal_init=1", uid)
	h.lan.must(exec.Command(mkfs, "-q", "-m0", "-E", options, h.disk, "2G"))
	h.Run("mkdir .local")
	h.mountDisk()
}

func (h *Host) mountDisk() {
	if h.disk == "" {
		return
	}
	h.lan.must(exec.Command("nsenter", "--target", h.init.pid(), "--mount", "--pid",
		"mount", "-o", "loop,noinit_itable", "/run/disk/disk", "/home/op/.local"))
}

// crashDisk shuts the file system down at once, without flushing its journal.
func (h *Host) crashDisk() {
	const shutdown, withoutFlushing = 0x8004587d, 2 // EXT4_IOC_SHUTDOWN
	if h.disk == "" {
		return
	}
	h.Try("kill -KILL -1") // first, so that no program sees an I/O error
	dir, err := os.Open("/proc/" + h.init.pid() + "/root/home/op/.local")
	h.lan.check(err)
	defer dir.Close()
	h.lan.check(unix.IoctlSetPointerInt(int(dir.Fd()), shutdown, withoutFlushing))
}

// awaitDiskDetached waits until no loop device uses the disk's image.
func (h *Host) awaitDiskDetached() {
	if h.disk == "" {
		return
	}
	losetup := testutil.NeedProgram(h.lan.t, "losetup")
	testutil.Await(h.lan.t, "the disk of "+h.Name+" to be detached", func() (string, bool) {
		out, err := exec.Command(losetup, "-j", h.disk).CombinedOutput()
		return string(out), err == nil && len(out) == 0
	})
}

// MountHung makes a directory in the user's home and mounts on it a file system that never answers, like a mount of a
// dead file server.
func (h *Host) MountHung(dir string) {
	h.lan.t.Helper()
	if _, err := os.Stat("/dev/fuse"); err != nil {
		testutil.Lacking(h.lan.t, "/dev/fuse")
	}
	// The FUSE server is a sleep that holds the device open and never reads it.
	h.Root(fmt.Sprintf(`mkdir %s && exec 9<>/dev/fuse && `+
		`mount -i -t fuse -o fd=9,rootmode=40000,user_id=%d,group_id=%[2]d hung %[1]s &&
		{ sleep 100000 >/dev/null 2>&1 & }`, dir, uid))
}
