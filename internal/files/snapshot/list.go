// Package snapshot captures the files that travel with a job, at the time that it is submitted.
package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"hecate/internal/files/blob"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// PartialPrefix begins the name of a result that is still arriving.
const PartialPrefix = ".hecate-part-"

// Tree is a list of files that have not been read yet.
type Tree struct {
	// Root is absolute, without symlinks.
	Root string
	// Files holds each entry by its path below Root.
	Files map[string]File
	// Git is the state of the repository at Root, if there is one.
	Git jobspec.Git
	// Hollow lists the directories that are not ignored, but that hold only ignored files. They are not in Files.
	Hollow []string
}

// File is one entry of a tree.
type File struct {
	// Source is where it really is.
	Source string
	blob.Sighting
}

// GitRoot returns the top of the git work tree that dir is in.
func GitRoot(dir string) (string, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		} else if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

// AddAll adds the whole tree: what git tracks or does not ignore, or everything if git knows nothing of it.
func (t *Tree) AddAll(ctx context.Context) error {
	runtime.SetDefaultGOMAXPROCS() // a command that submits starts with one
	if root, _ := GitRoot(t.Root); root != t.Root {
		return t.walk(".", t.Root)
	}
	return t.addRepository(ctx, ".")
}

// addDirectory adds a directory and those above it, for their modes. It reports
// false if one of them has become something else, such as a symlink.
func (t *Tree) addDirectory(dir string) bool {
	if file, ok := t.Files[dir]; ok || dir == "." {
		return !ok || file.Mode.IsDir()
	}
	source := filepath.Join(t.Root, dir)
	seen := blob.Sight(source)
	if !seen.Mode.IsDir() || !t.addDirectory(filepath.Dir(dir)) {
		return false
	}
	t.add(dir, File{source, seen})
	return true
}

func (t *Tree) add(path string, file File) {
	if t.Files == nil {
		t.Files = map[string]File{}
	}
	if file.Found() && file.Mode&fs.ModeIrregular == 0 && path != "." && !strings.HasPrefix(filepath.Base(file.Source), PartialPrefix) {
		t.Files[path] = file
	}
}

// Add adds a file or a directory as path, ignored or not. If source is a symlink, what it leads to is sent.
func (t *Tree) Add(path, source string) error {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return errors.Unwrap(err)
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if file, ok := t.Files[dir]; ok && !file.Mode.IsDir() { // a symlink, whose target is wanted
			delete(t.Files, dir)
		}
	}
	return t.walk(path, resolved)
}

func (t *Tree) walk(path, source string) error {
	return filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case vanished(err) && file != source:
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git": // as a file it would point a job's git at a repository here
			t.add(filepath.Join(path, strings.TrimPrefix(file, source)), File{file, blob.Sight(file)})
		}
		return nil
	})
}

// vanished reports whether an error means that a file has gone, or has become another kind, since it was listed.
func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) ||
		errors.Is(err, syscall.ESTALE)
}

// AddEmpty makes path an empty directory, in place of whatever the tree has there.
func (t *Tree) AddEmpty(path string) {
	t.Drop(path)
	t.addDirectory(filepath.Dir(path))
	t.add(path, File{filepath.Join(t.Root, path), blob.Sighting{Stamp: blob.Stamp{Mode: fs.ModeDir | 0o755}}})
}

// Size adds up the sizes of the files.
func (t *Tree) Size() (total int64) {
	for _, file := range t.Files {
		if file.Mode.IsRegular() {
			total += file.Size
		}
	}
	return total
}

// Drop takes out a directory, with all that is below it.
func (t *Tree) Drop(dir string) {
	maps.DeleteFunc(t.Files, func(path string, _ File) bool { return path == dir || strings.HasPrefix(path, dir+"/") })
}

// Holds reports whether path, or anything below it, is in the tree.
func (t *Tree) Holds(path string) bool {
	if _, ok := t.Files[path]; ok || path == "." {
		return true
	}
	for file := range t.Files {
		if strings.HasPrefix(file, path+"/") {
			return true
		}
	}
	return false
}

// CheckSize refuses a tree that is over limit, and names its biggest parts.
func (t *Tree) CheckSize(limit int64) error {
	total := t.Size()
	if total <= limit {
		return nil
	}
	parts := map[string]int64{}
	for path, file := range t.Files {
		if top, _, below := strings.Cut(path, "/"); file.Mode.IsRegular() {
			parts[path[:len(top)+map[bool]int{true: 1}[below]]] += file.Size
		}
	}
	names := slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(cmp.Compare(parts[b], parts[a]), strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = name + " (" + units.Bytes(parts[name]) + ")"
	}
	return fmt.Errorf("the files to send take %s, over the limit of %s; the biggest are %s. Ignore them in git, or raise --max-tree",
		units.Bytes(total), units.Bytes(limit), text.List(names, 4))
}
