package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"hecate/internal/files/blob"
	"hecate/internal/job/jobspec"
)

// git runs a git command in dir and returns its output. It changes nothing in the repository.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_OPTIONAL_LOCKS=0")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(strings.SplitN(string(exit.Stderr), "\n", 2)[0]))
	}
	return string(out), err
}

func splitAtNUL(s string) []string { return strings.FieldsFunc(s, func(r rune) bool { return r == 0 }) }

// status is what `git status` says of one repository. Its paths are from the top of that.
type status struct {
	jobspec.Git
	untracked []string
	// ignored holds files, and directories with a final slash.
	ignored []string
}

func readStatus(ctx context.Context, dir string) (s status, err error) {
	out, err := git(ctx, dir, "status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind", "--no-renames",
		"--untracked-files=all", "--ignored=matching", "--ignore-submodules=dirty")
	for _, line := range splitAtNUL(out) {
		switch kind, rest, _ := strings.Cut(line, " "); kind {
		case "#":
			if commit, ok := strings.CutPrefix(rest, "branch.oid "); ok && commit != "(initial)" {
				s.Commit = commit
			}
		case "!":
			s.ignored = append(s.ignored, rest)
		case "?":
			s.untracked = append(s.untracked, rest)
			s.Dirty = s.Dirty || !strings.HasPrefix(filepath.Base(rest), PartialPrefix)
		default:
			s.Dirty = true
		}
	}
	return s, err
}

// addRepository adds the files of the repository at dir, and of those inside it.
func (t *Tree) addRepository(ctx context.Context, dir string) error {
	top := filepath.Join(t.Root, dir)
	var state status
	var asking errgroup.Group // git looks through the tree while the tracked files are looked at here
	asking.Go(func() (err error) {
		state, err = readStatus(ctx, top)
		return err
	})
	tracked, listErr := git(ctx, top, "ls-files", "-z", "--cached")
	dirs, inner := t.addListed(dir, splitAtNUL(tracked))
	if err := errors.Join(listErr, asking.Wait()); err != nil {
		return fmt.Errorf("cannot ask git for the files of %s: %w; --workdir none sends none", top, cmp.Or(listErr, err))
	}
	moreDirs, moreInner := t.addListed(dir, state.untracked)
	t.addFileless(dir, slices.Concat([]string{dir}, dirs, moreDirs), state.ignored)

	if t.Git.Dirty = t.Git.Dirty || state.Dirty; dir == "." {
		t.Git.Commit = state.Commit
	}
	for _, submodule := range slices.Concat(inner, moreInner) {
		if err := t.addRepository(ctx, submodule); err != nil {
			return err
		}
	}
	return nil
}

// addListed adds what git has named in the repository at dir. It returns the directories that this
// added to the tree, and the repositories among the names.
func (t *Tree) addListed(dir string, names []string) (dirs, repositories []string) {
	top := strings.TrimSuffix(filepath.Join(t.Root, dir), "/") + "/"
	if t.Files == nil {
		t.Files = make(map[string]File, len(names)+len(names)/8)
	}
	for i, seen := range blob.SightAll(top, names) {
		if !seen.Found() { // tracked, but deleted
			continue
		}
		source := top + strings.TrimSuffix(names[i], "/")
		path := strings.TrimPrefix(source[len(t.Root):], "/")
		parent := cmp.Or(path[:max(0, strings.LastIndexByte(path, '/'))], ".")
		var added []string
		for above := parent; above != "." && !t.Files[above].Found(); above = filepath.Dir(above) {
			added = append(added, above)
		}
		if !t.addDirectory(parent) {
			continue
		}
		dirs = append(dirs, added...)
		if t.add(path, File{source, seen}); seen.Mode.IsDir() && blob.Sight(source+"/.git").Found() {
			repositories = append(repositories, path)
		}
	}
	return dirs, repositories
}

// addFileless finds the directories that git does not list, below those that it does. Empty ones are
// added, ignored or not. Those that hold only ignored files go into Hollow.
func (t *Tree) addFileless(repository string, dirs, ignoredNames []string) {
	ignored := map[string]bool{}
	for _, name := range ignoredNames {
		ignored[filepath.Join(repository, name)] = true
	}
	var visit func(dir string, listed bool) (hasFiles bool)
	visit = func(dir string, listed bool) (hasFiles bool) {
		for _, entry := range readDir(filepath.Join(t.Root, dir), -1) {
			if !entry.IsDir() || entry.Name() == ".git" {
				hasFiles = true
				continue
			}
			switch path := filepath.Join(dir, entry.Name()); {
			case listed && t.Files[path].Found():
			case ignored[path] && len(readDir(filepath.Join(t.Root, path), 1)) > 0:
				hasFiles = true
			case visit(path, false):
				hasFiles, t.Hollow = true, append(t.Hollow, path)
			default:
				t.addDirectory(path)
			}
		}
		return hasFiles
	}
	for _, dir := range dirs {
		visit(dir, true)
	}
}

// readDir returns up to limit entries of a directory, unsorted, or none if it cannot be read.
func readDir(path string, limit int) []fs.DirEntry {
	dir, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(limit)
	return entries
}

// AddDirectory adds a directory that exists below Root, without its content.
func (t *Tree) AddDirectory(dir string) { t.addDirectory(dir) }
