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
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hecate/internal/content"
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
	content.Sighting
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

func (t *Tree) addRepository(ctx context.Context, dir string) error {
	var untracked []string
	var asking errgroup.Group // git looks through the tree while the tracked files are looked at here
	asking.Go(func() (err error) {
		untracked, err = gitFiles(ctx, filepath.Join(t.Root, dir), "--others", "--exclude-standard")
		return err
	})
	tracked, err := gitFiles(ctx, filepath.Join(t.Root, dir), "--cached")
	if err := cmp.Or(err, t.addListed(ctx, dir, tracked), asking.Wait()); err != nil {
		return err
	}
	return t.addListed(ctx, dir, untracked)
}

func gitFiles(ctx context.Context, dir string, options ...string) ([]string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"ls-files", "-z"}, options...)...)
	cmd.Dir = dir
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = errors.New(strings.TrimSpace(strings.SplitN(string(exit.Stderr), "\n", 2)[0]))
	}
	if err != nil {
		return nil, fmt.Errorf("cannot ask git for the files of %s: %w; --workdir none sends none", dir, err)
	}
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), nil
}

// addListed adds what git has named in the repository at dir.
func (t *Tree) addListed(ctx context.Context, dir string, names []string) error {
	top := strings.TrimSuffix(filepath.Join(t.Root, dir), "/") + "/"
	if t.Files == nil {
		t.Files = make(map[string]File, len(names)+len(names)/8)
	}
	for i, seen := range content.SightAll(top, names) {
		source := top + strings.TrimSuffix(names[i], "/")
		path := strings.TrimPrefix(source[len(t.Root):], "/")
		if parent := path[:max(0, strings.LastIndexByte(path, '/'))]; !seen.Found() || !t.addDirectory(cmp.Or(parent, ".")) { // tracked, but deleted
			continue
		}
		if t.add(path, File{source, seen}); seen.Mode.IsDir() && content.Sight(source+"/.git").Found() { // a submodule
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
		return !ok || file.Mode.IsDir()
	}
	source := filepath.Join(t.Root, dir)
	seen := content.Sight(source)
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
		if err != nil {
			return err
		} else if entry.Name() == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		t.add(filepath.Join(path, strings.TrimPrefix(file, source)), File{file, content.Sight(file)})
		return nil
	})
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
	var total int64
	for _, file := range t.Files {
		if file.Mode.IsRegular() {
			total += file.Size
		}
	}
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
