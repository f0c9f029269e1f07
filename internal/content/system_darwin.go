package content

import (
	"golang.org/x/sys/unix"
)

func syncDisk(string) error { return unix.Sync() }
