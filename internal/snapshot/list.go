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
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/text"
	"hecate/internal/units"
)

// PartialPrefix begins the name of a result that is still arriving.
const PartialPrefix = ".hecate-part-"

// Tree is a list of files that have not been read yet.
type Tree struct {
	// Root is absolute, without symlinks.
	Root string
	// Files holds each entry by its path below Root.
	Files map[string]File
}

// File is one entry of a tree.
type File struct {
	// Source is where it really is.
	Source string
	Info   fs.FileInfo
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
	if root, _ := GitRoot(t.Root); root != t.Root {
		return t.walk(".", t.Root)
	}
	return t.addRepository(ctx, ".")
}

func (t *Tree) addRepository(ctx context.Context, dir string) error {
	cmd := exec.CommandContext(ctx, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
	cmd.Dir = filepath.Join(t.Root, dir)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(strings.SplitN(string(exit.Stderr), "\n", 2)[0]))
	}
	if err != nil {
		return fmt.Errorf("cannot ask git for the files of %s: %w; --workdir none sends none", cmd.Dir, err)
	}
	for name := range strings.SplitSeq(string(out), "\x00") {
		path := filepath.Join(dir, name)
		source := filepath.Join(t.Root, path)
		info, err := os.Lstat(source)
		if name == "" || err != nil || !t.addDirectory(filepath.Dir(path)) { // tracked, but deleted
			continue
		}
		t.add(path, source, info)
		if _, err := os.Lstat(filepath.Join(source, ".git")); info.IsDir() && err == nil { // a submodule
			if err := t.addRepository(ctx, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// addDirectory adds a directory and those above it, for their modes. It reports
// false if one of them has become something else, such as a symlink.
func (t *Tree) addDirectory(dir string) bool {
	if file, ok := t.Files[dir]; ok || dir == "." {
		return !ok || file.Info.IsDir()
	}
	info, err := os.Lstat(filepath.Join(t.Root, dir))
	if err != nil || !info.IsDir() || !t.addDirectory(filepath.Dir(dir)) {
		return false
	}
	t.add(dir, filepath.Join(t.Root, dir), info)
	return true
}

func (t *Tree) add(path, source string, info fs.FileInfo) {
	special := info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) != 0
	if t.Files == nil {
		t.Files = map[string]File{}
	}
	if !special && path != "." && !strings.HasPrefix(info.Name(), PartialPrefix) {
		t.Files[path] = File{source, info}
	}
}

// Add adds a file or a directory as path, ignored or not. If source is a symlink, what it leads to is sent.
func (t *Tree) Add(path, source string) error {
	resolved, err := filepath.EvalSymlinks(source)
	if err != nil {
		return errors.Unwrap(err)
	}
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if file, ok := t.Files[dir]; ok && !file.Info.IsDir() { // a symlink, whose target is wanted
			delete(t.Files, dir)
		}
	}
	return t.walk(path, resolved)
}

func (t *Tree) walk(path, source string) error {
	return filepath.WalkDir(source, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		} else if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil {
			t.add(filepath.Join(path, strings.TrimPrefix(file, source)), file, info)
		}
		return err
	})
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
	var total int64
	parts := map[string]int64{}
	for path, file := range t.Files {
		if top, _, below := strings.Cut(path, "/"); file.Info.Mode().IsRegular() {
			total += file.Info.Size()
			parts[top+map[bool]string{true: "/"}[below]] += file.Info.Size()
		}
	}
	if total <= limit {
		return nil
	}
	names := slices.SortedFunc(maps.Keys(parts), func(a, b string) int { return cmp.Or(cmp.Compare(parts[b], parts[a]), strings.Compare(a, b)) })
	for i, name := range names {
		names[i] = name + " (" + units.Bytes(parts[name]) + ")"
	}
	return fmt.Errorf("the files to send take %s, over the limit of %s; the biggest are %s. Ignore them in git, or raise --max-tree",
		units.Bytes(total), units.Bytes(limit), text.List(names, 4))
}
