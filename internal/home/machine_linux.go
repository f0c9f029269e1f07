package home

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func machineID() string {
	id, _ := os.ReadFile("/etc/machine-id") // containers often have none
	return strings.TrimSpace(string(id))
}

func onNetwork(path string) bool {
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
