package statedir

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func machineID() string {
	id, _ := os.ReadFile("/etc/machine-id") // containers often have none
	return strings.TrimSpace(string(id))
}

// Refresh makes a network file system revalidate its cached attributes of a file, or its cached entries of a directory.
func Refresh(path string) {
	const flags = unix.AT_STATX_FORCE_SYNC | unix.AT_SYMLINK_NOFOLLOW
	_ = unix.Statx(unix.AT_FDCWD, path, flags, unix.STATX_BASIC_STATS, &unix.Statx_t{}) // the cache expires anyway
}

// OnNetwork reports whether path is on a file system that other machines may write to.
func OnNetwork(path string) bool {
	const lustre, gpfs, beegfs = 0x0bd00bd0, 0x47504653, 0x19830326
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return false
	}
	switch uint32(fs.Type) {
	case unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC,
		unix.AFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC, lustre, gpfs, beegfs:
		return true
	}
	return false
}
