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
	"golang.org/x/sys/unix"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/job/jobspec"
)

// git runs a git command in dir and returns its output. It takes no optional locks, so it does not refresh the index.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GIT_OPTIONAL_LOCKS=0")
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		firstLine, _, _ := strings.Cut(string(exit.Stderr), "\n")
		err = errors.New(strings.TrimSpace(firstLine))
	}
	return string(out), err
}

// splitAtNUL splits git's -z output, in which each item ends with a NUL.
func splitAtNUL(s string) []string {
	items := strings.Split(s, "\x00")
	return items[:len(items)-1]
}

// status is the parsed `git status` of one repository. Its paths are relative to the repository's top directory.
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
			s.Dirty = s.Dirty || !isPartial(rest)
		default:
			s.Dirty = true
		}
	}
	return s, err
}

// addRepository adds the files of the repository at dir, and of the repositories nested in it.
func (t *Tree) addRepository(ctx context.Context, dir string) error {
	top := filepath.Join(t.Root, dir)
	var state status
	var statusCall errgroup.Group // `git status` runs in parallel with the stat calls for the tracked files
	statusCall.Go(func() (err error) {
		state, err = readStatus(ctx, top)
		return err
	})
	tracked, listErr := git(ctx, top, "ls-files", "-z", "--cached")
	trackedDirs, submodules := t.addListed(dir, splitAtNUL(tracked))
	statusErr := statusCall.Wait()
	if err := cmp.Or(listErr, statusErr); err != nil {
		return fmt.Errorf("cannot ask git for the files of %s: %w; use --workdir none to send no files", top, err)
	}
	untrackedDirs, untrackedRepositories := t.addListed(dir, state.untracked)
	t.addUnlistedDirectories(dir, slices.Concat([]string{dir}, trackedDirs, untrackedDirs), state.ignored)

	t.Git.Dirty = t.Git.Dirty || state.Dirty
	if dir == "." {
		t.Git.Commit = state.Commit
	}
	for _, nested := range slices.Concat(submodules, untrackedRepositories) {
		if err := t.addRepository(ctx, nested); err != nil {
			return err
		}
	}
	return nil
}

// addListed adds the paths that git listed for the repository at dir. It returns the parent directories that it
// added to the tree, and the paths that are nested repositories.
func (t *Tree) addListed(dir string, names []string) (dirs, repositories []string) {
	top := strings.TrimSuffix(filepath.Join(t.Root, dir), "/") + "/"
	if t.Files == nil {
		t.Files = make(map[string]File, len(names)+len(names)/8)
		t.added = make([]string, 0, len(names)+len(names)/8)
	}
	for i, stat := range blob.LstatAll(top, names) {
		if !stat.Found() { // tracked, but deleted
			continue
		}
		source := top + strings.TrimSuffix(names[i], "/")
		path := strings.TrimPrefix(source[len(t.Root):], "/")
		parent := cmp.Or(path[:max(0, strings.LastIndexByte(path, '/'))], ".")
		var added []string
		for ancestor := parent; ancestor != "." && !t.Files[ancestor].Found(); ancestor = filepath.Dir(ancestor) {
			added = append(added, ancestor)
		}
		if !t.addDirectory(parent) {
			continue
		}
		dirs = append(dirs, added...)
		t.add(path, File{source, stat})
		if stat.Mode.IsDir() && blob.Lstat(source+"/.git").Found() {
			repositories = append(repositories, path)
		}
	}
	return dirs, repositories
}

// addUnlistedDirectories looks in dirs for the subdirectories that git does not list. It adds the empty ones, even if
// git ignores them. It lists separately those that hold only ignored files.
func (t *Tree) addUnlistedDirectories(repository string, dirs, ignoredNames []string) {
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
			case listed && t.Files[path].Found(): // already in the tree
			case ignored[path] && len(readDir(filepath.Join(t.Root, path), 1)) > 0:
				hasFiles = true
			case visit(path, false):
				hasFiles = true
				t.IgnoredOnlyDirs = append(t.IgnoredOnlyDirs, path)
			default:
				t.addDirectory(path)
			}
		}
		return hasFiles
	}
	isLeaf := leafTest(filepath.Join(t.Root, repository))
	for _, dir := range dirs {
		if !isLeaf(filepath.Join(t.Root, dir)) {
			visit(dir, true)
		}
	}
}

// leafTest returns a function that reports whether a directory is known to have no subdirectories, without reading it.
// Most file systems give a directory two links, and one more for each subdirectory. top shows whether its own does.
func leafTest(top string) func(dir string) bool {
	var known unix.Stat_t
	counts := unix.Stat(top, &known) == nil && known.Nlink > 2 && !statedir.OnNetwork(top)
	return func(dir string) bool {
		var stat unix.Stat_t
		return counts && unix.Lstat(dir, &stat) == nil && stat.Dev == known.Dev && stat.Nlink == 2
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
