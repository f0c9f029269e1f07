package blob

import (
	"io/fs"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Stamp identifies a version of a file cheaply, from one stat call: its size, modification time and mode.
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

// Stat is a Stamp with the file's change time. It is zero for a file that does not exist.
type Stat struct {
	Stamp
	// Changed is the ctime, in Unix nanoseconds. Unlike Modified, a program cannot set it.
	Changed int64 `cbor:"Touched"`
}

// Found reports whether the file exists.
func (s Stat) Found() bool { return s != Stat{} }

// Pack appends the Stat to w.
func (s Stat) Pack(w *PackWriter) {
	for _, n := range [...]int64{s.Size, s.Modified, int64(s.Mode), s.Changed} {
		w.Int(n)
	}
}

// UnpackStat is the inverse of Stat.Pack.
func UnpackStat(r *PackReader) Stat {
	return Stat{Stamp{Size: r.Int(), Modified: r.Int(), Mode: fs.FileMode(r.Int())}, r.Int()}
}

// Lstat returns a file's Stat without following a symlink. It returns the zero Stat on any error.
func Lstat(path string) Stat { return lstatAt(unix.AT_FDCWD, path) }

// LstatIn returns the Stat of a file in an open directory, which is faster than using its full path.
func LstatIn(dir uintptr, name string) Stat { return lstatAt(int(dir), name) }

// LstatAll returns the Stats of paths below root, using all cores. It is fastest if the paths are sorted.
func LstatAll(root string, paths []string) []Stat {
	const minChunk = 256
	chunk := max(minChunk, len(paths)/runtime.GOMAXPROCS(0)+1)
	stats := make([]Stat, len(paths))
	var workers sync.WaitGroup
	for first := 0; first < len(paths); first += chunk {
		workers.Go(func() { lstatChunk(root, paths[first:min(first+chunk, len(paths))], stats[first:]) })
	}
	workers.Wait()
	return stats
}

// lstatChunk fills stats. It opens each directory once for a run of paths that are in it.
func lstatChunk(root string, paths []string, stats []Stat) {
	openDir, fd := "/", -1
	defer func() { _ = unix.Close(fd) }()
	for i, path := range paths {
		dir, name := filepath.Split(strings.TrimSuffix(path, "/"))
		if dir != openDir {
			_ = unix.Close(fd)
			fd, _ = unix.Open(root+"/"+dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
			openDir = dir
		}
		if fd >= 0 {
			stats[i] = lstatAt(fd, name)
		} else { // the directory may be searchable but not readable
			stats[i] = Lstat(root + "/" + path)
		}
	}
}

func lstatAt(dir int, path string) Stat {
	var stat unix.Stat_t
	var err error = unix.EINTR
	for err == unix.EINTR { //nolint:errorlint // a bare errno
		err = unix.Fstatat(dir, path, &stat, unix.AT_SYMLINK_NOFOLLOW)
	}
	if err != nil {
		return Stat{}
	}
	mode := modeOf(uint32(stat.Mode)) //nolint:unconvert // the field is narrower on macOS
	return Stat{Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Mode: mode}, stat.Ctim.Nano()}
}

// modeOf converts a stat mode as package os does, except that devices, pipes and sockets all become ModeIrregular.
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

// Inode returns a directory's inode number, which a rename does not change, or zero if the directory does not exist.
func Inode(dir string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(dir, &stat)
	return stat.Ino
}
