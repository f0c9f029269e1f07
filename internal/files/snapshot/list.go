// Package snapshot lists and captures the files that are sent with a job, at the time of its submission.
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

// PartialPrefix starts the name of a result that is still being downloaded. Snapshots skip such files.
const PartialPrefix = ".hecate-part-"

// Tree is a list of files that have not been read yet.
type Tree struct {
	// Root is an absolute path with symlinks resolved.
	Root string
	// Files holds each entry by its path relative to Root.
	Files map[string]File
	// Git is the state of the repository at Root, if there is one.
	Git jobspec.Git
	// IgnoredOnlyDirs lists the directories that git does not ignore, but that hold only ignored files. They are not in Files.
	IgnoredOnlyDirs []string

	// added lists every path that was ever put in Files. It is nearly sorted, and so much faster to sort than Files' keys.
	added []string
}

// File is one entry of a tree.
type File struct {
	// Source is the file's absolute path on this machine.
	Source string
	blob.Stat
}

// GitRoot returns the top of the git work tree that dir is in.
func GitRoot(dir string) (string, bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

// AddAll adds everything below Root. If Root is the top of a git work tree, it skips the files that git ignores.
func (t *Tree) AddAll(ctx context.Context) error {
	runtime.SetDefaultGOMAXPROCS() // commands that submit start with GOMAXPROCS=1
	if root, _ := GitRoot(t.Root); root != t.Root {
		return t.walk(".", t.Root)
	}
	return t.addRepository(ctx, ".")
}

// AddDirectory adds a directory that exists below Root, without its content.
func (t *Tree) AddDirectory(dir string) { t.addDirectory(dir) }

// addDirectory adds a directory and its parents, so that their modes are kept. It reports false if one of them is
// no longer a directory, for example because a symlink has replaced it.
func (t *Tree) addDirectory(dir string) bool {
	if file, ok := t.Files[dir]; ok {
		return file.Mode.IsDir()
	}
	if dir == "." {
		return true
	}
	source := filepath.Join(t.Root, dir)
	stat := blob.Lstat(source)
	if !stat.Mode.IsDir() || !t.addDirectory(filepath.Dir(dir)) {
		return false
	}
	t.add(dir, File{source, stat})
	return true
}

// add adds one entry, unless it is missing, a special file, the root or a partial result.
func (t *Tree) add(path string, file File) {
	if t.Files == nil {
		t.Files = map[string]File{}
	}
	if file.Found() && file.Mode&fs.ModeIrregular == 0 && path != "." && !isPartial(file.Source) {
		t.Files[path], t.added = file, append(t.added, path)
	}
}

func isPartial(path string) bool { return strings.HasPrefix(filepath.Base(path), PartialPrefix) }

// Add adds the file or directory source under the name path, even if git ignores it. If source is a symlink, Add
// adds its target.
func (t *Tree) Add(path, source string) error {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return errors.Unwrap(err)
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if file, ok := t.Files[dir]; ok && !file.Mode.IsDir() { // drop a symlink, so that its target's content is sent
			delete(t.Files, dir)
		}
	}
	return t.walk(path, resolved)
}

// walk adds source and everything below it under the name path. It skips anything named .git.
func (t *Tree) walk(path, source string) error {
	return filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case vanished(err) && file != source:
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git": // a .git file would point the job's git at a repository on this machine
			t.add(filepath.Join(path, strings.TrimPrefix(file, source)), File{file, blob.Lstat(file)})
		}
		return nil
	})
}

// vanished reports whether err means that a file was deleted or changed its type after it was listed.
func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.EISDIR) ||
		errors.Is(err, syscall.ESTALE)
}

// AddEmpty makes path an empty directory, replacing whatever the tree has there.
func (t *Tree) AddEmpty(path string) {
	t.Drop(path)
	t.addDirectory(filepath.Dir(path))
	t.add(path, File{filepath.Join(t.Root, path), blob.Stat{Stamp: blob.Stamp{Mode: fs.ModeDir | 0o755}}})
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

// Drop removes a directory and everything below it from the tree.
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

// CheckSize returns an error if the tree takes more than limit bytes. The error names the biggest parts.
func (t *Tree) CheckSize(limit int64) error {
	total := t.Size()
	if total <= limit {
		return nil
	}
	return fmt.Errorf(
		"the files to send take %s, over the limit of %s; the biggest are %s. "+
			"Give a large input with --data, ignore in git what the job does not need, or raise --max-tree",
		units.Bytes(total), units.Bytes(limit), text.List(t.biggestParts(), 4))
}

// biggestParts lists the top-level files and directories with their sizes, such as "data/ (2 GB)", biggest first.
func (t *Tree) biggestParts() []string {
	sizes := map[string]int64{}
	for path, file := range t.Files {
		if !file.Mode.IsRegular() {
			continue
		}
		top, _, inDirectory := strings.Cut(path, "/")
		if inDirectory {
			top += "/"
		}
		sizes[top] += file.Size
	}
	names := slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(sizes[b], sizes[a]), strings.Compare(a, b))
	})
	for i, name := range names {
		names[i] = name + " (" + units.Bytes(sizes[name]) + ")"
	}
	return names
}
