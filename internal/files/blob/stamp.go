package blob

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Stamp changes whenever a file does, and costs only a stat.
type Stamp struct {
	_    struct{} `cbor:",toarray"`
	Size int64
	// Modified is in Unix nanoseconds.
	Modified int64
	Mode     fs.FileMode
}

// StampOf returns a file's stamp.
func StampOf(info fs.FileInfo) Stamp {
	return Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano(), Mode: info.Mode()}
}

// Sighting is how a file was found. It is zero for one that is not there.
type Sighting struct {
	Stamp
	// Touched is when it last changed in any way, in Unix nanoseconds. Unlike Modified, nobody can set that.
	Touched int64 `cbor:"Touched"`
}

// Found reports whether the file was there.
func (s Sighting) Found() bool { return s != Sighting{} }

// Pack appends the sighting to a list.
func (s Sighting) Pack(w *PackWriter) {
	for _, n := range [...]int64{s.Size, s.Modified, int64(s.Mode), s.Touched} {
		w.Int(n)
	}
}

// UnpackSighting is the inverse of Pack.
func UnpackSighting(r *PackReader) Sighting {
	return Sighting{Stamp{Size: r.Int(), Modified: r.Int(), Mode: fs.FileMode(r.Int())}, r.Int()}
}

// Sight looks at a file, without following a symlink.
func Sight(path string) Sighting { return sightAt(unix.AT_FDCWD, path) }

// SightIn looks at a file in an open directory, which is quicker.
func SightIn(dir uintptr, name string) Sighting { return sightAt(int(dir), name) }

// SightAll looks at paths below root, on all cores. It is quickest if they are sorted.
func SightAll(root string, paths []string) []Sighting {
	const leastShare = 256
	sightings, share := make([]Sighting, len(paths)), max(leastShare, len(paths)/runtime.GOMAXPROCS(0)+1)
	var all sync.WaitGroup
	defer all.Wait()
	for first := 0; first < len(paths); first += share {
		all.Go(func() { sightRun(root, paths[first:min(first+share, len(paths))], sightings[first:]) })
	}
	return sightings
}

func sightRun(root string, paths []string, into []Sighting) {
	open, fd := "/", -1
	defer func() { _ = unix.Close(fd) }()
	for i, path := range paths {
		dir, name := filepath.Split(strings.TrimSuffix(path, "/"))
		if dir != open {
			_ = unix.Close(fd)
			fd, _ = unix.Open(root+"/"+dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		}
		if open = dir; fd >= 0 {
			into[i] = sightAt(fd, name)
		} else { // it may be one that can be entered but not read
			into[i] = Sight(root + "/" + path)
		}
	}
}

func sightAt(dir int, path string) Sighting {
	var stat unix.Stat_t
	var err error = unix.EINTR
	for err == unix.EINTR { //nolint:errorlint // a bare errno
		err = unix.Fstatat(dir, path, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return Sighting{}
	}
	return Sighting{Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Mode: modeOf(uint32(stat.Mode))}, stat.Ctim.Nano()} //nolint:unconvert // it is narrower on macOS
}

// modeOf is as in package os, but for taking all special files to be irregular.
func modeOf(raw uint32) fs.FileMode {
	mode := fs.FileMode(raw) & fs.ModePerm
	switch raw & unix.S_IFMT {
	case unix.S_IFREG:
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	default:
		mode |= fs.ModeIrregular
	}
	for i, bit := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if raw&(unix.S_ISVTX<<i) != 0 {
			mode |= bit
		}
	}
	return mode
}

// Inode returns the number that a directory keeps when it is renamed, or zero if it does not exist.
func Inode(dir string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(dir, &stat)
	return stat.Ino
}
