package content

import (
	"io/fs"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func syncDisk(string) error { return unix.Sync() }

func changeTime(info fs.FileInfo) time.Time {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return time.Unix(stat.Ctimespec.Unix())
	}
	return info.ModTime()
}
