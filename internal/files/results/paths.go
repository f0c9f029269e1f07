package results

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
)

// Refusal returns the reason why a result can never be delivered, or "" if it can. A retry would not help.
func Refusal(file workspace.File) string {
	switch {
	case !filepath.IsLocal(file.Path) || file.Path != filepath.Clean(file.Path) || inGit(file.Path):
		return "hecate writes nothing there"
	case file.Link != "" && !staysInside(file.Path, file.Link):
		return "it is a symlink to " + file.Link + ", outside the directory"
	}
	return ""
}

func inGit(path string) bool {
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	return slices.ContainsFunc(strings.Split(path, "/"), isGit)
}

// staysInside reports whether a symlink at path is certain to point inside the directory. It allows ".." only at the
// start of the target, because after another symlink ".." could lead anywhere.
func staysInside(path, link string) bool {
	down := strings.Split(link, "/")
	for len(down) > 0 && (down[0] == ".." || down[0] == ".") {
		down = down[1:]
	}
	target := filepath.Join(filepath.Dir(path), link)
	return !filepath.IsAbs(link) && !slices.Contains(down, "..") && filepath.IsLocal(target)
}

// destination is a local directory that receives results.
type destination struct {
	// resolved is the absolute path, with symlinks resolved.
	resolved string
	// sinceLink is the path from the last symlink that was followed, or from the Target's directory if none was.
	// A delivered symlink must not point above that place.
	sinceLink string
}

// makeDirectory creates a directory and its parents below the target. It follows the user's own symlinks anywhere
// except into .git. It never follows a symlink that a node sent, since the node could then write to any local path.
func (t *Target) makeDirectory(dir string) (dest destination, err error) {
	dest = destination{resolved: t.dir, sinceLink: "."}
	if dir == "." {
		return dest, nil
	}
	t.ledger.withLock(true, func(ledger *os.File) {
		name := ""
		for part := range strings.SplitSeq(dir, "/") {
			name = filepath.Join(name, part)
			dest, err = t.descend(ledger, dest, name)
			if err != nil {
				return
			}
		}
	})
	return dest, err
}

// descend enters the last element of name, which is in the directory from, and creates it if it is missing.
func (t *Target) descend(ledger *os.File, from destination, name string) (destination, error) {
	base := filepath.Base(name)
	next := destination{resolved: filepath.Join(from.resolved, base), sinceLink: filepath.Join(from.sinceLink, base)}
	switch stat := blob.Lstat(next.resolved); {
	case stat.Mode.IsDir():
		return next, nil
	case !stat.Found():
		err := os.Mkdir(next.resolved, 0o777)
		if err == nil {
			_ = t.ledger.add(ledger, Record{Entry: blob.Entry{Path: name, Mode: fs.ModeDir}, At: time.Now()})
		}
		return next, err
	}
	link, err := os.Readlink(next.resolved)
	if err != nil {
		return next, fmt.Errorf("the local path %s is a file, where a directory is needed", name)
	}
	if t.ledger.linkTargets[link] {
		return next, fmt.Errorf("the local path %s is a symlink that a job made", name)
	}
	resolved, err := filepath.EvalSymlinks(next.resolved)
	if err != nil {
		return next, fmt.Errorf("the local path %s is a symlink to %s, which cannot be reached", name, link)
	}
	if inGit(strings.TrimPrefix(resolved, t.dir+"/")) {
		return next, fmt.Errorf("the local path %s leads into .git", name)
	}
	return destination{resolved: resolved, sinceLink: "."}, nil
}
