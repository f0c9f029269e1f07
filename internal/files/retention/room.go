package retention

import (
	"errors"
	"math"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/disk"

	"hecate/internal/render/units"
)

// Floor is the free space, in bytes, below which a disk counts as full: a job could not even write its log.
const Floor = units.MB

// FreeSpace returns the bytes that this user can still write in dir: zero if no inode is free. ok is false if the file
// system does not report its size.
func FreeSpace(dir string) (free int64, ok bool) {
	usage, err := disk.Usage(dir)
	if err != nil || usage.Total == 0 {
		return 0, false
	}
	if usage.InodesTotal > 0 && usage.InodesFree == 0 {
		return 0, true
	}
	return int64(min(usage.Free, math.MaxInt64)), true
}

// NoRoom is the error for a disk that has too little free space. Both sizes are in bytes.
type NoRoom struct {
	Needed int64 `cbor:"Needed"`
	Free   int64 `cbor:"Free"`
}

func (e NoRoom) Error() string {
	switch {
	case e.Free < Floor:
		return "its disk is full, with " + units.Bytes(e.Free) + " free"
	case e.Needed <= e.Free:
		return "its disk or your quota there ran out, though " + units.Bytes(e.Free) + " is shown as free"
	}
	return "its disk has " + units.Bytes(e.Free) + " free, and the files need " + units.Bytes(e.Needed)
}

// Require returns a NoRoom unless size bytes can be written in dir, with Floor to spare.
func Require(dir string, size int64) error {
	if free, ok := FreeSpace(dir); ok && free < size+Floor {
		return NoRoom{Needed: size + Floor, Free: free}
	}
	return nil
}

// AsNoRoom reports whether err means that dir's disk, or the user's quota there, is full. It also looks for the
// operating system's text for ENOSPC and EDQUOT, since an error from another process arrives only as text.
func AsNoRoom(err error, dir string) (NoRoom, bool) {
	if known, ok := errors.AsType[NoRoom](err); ok || err == nil {
		return known, ok
	}
	message := err.Error()
	if !strings.Contains(message, syscall.ENOSPC.Error()) && !strings.Contains(message, syscall.EDQUOT.Error()) {
		return NoRoom{}, false
	}
	free, _ := FreeSpace(dir)
	return NoRoom{Free: free}, true
}
