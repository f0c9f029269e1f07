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

// Refusal says why a result is never written here, or returns "". Trying again would not help.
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
	return slices.ContainsFunc(strings.Split(path, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}

// staysInside reports whether a symlink at path is sure to lead inside the directory, whatever others it passes through.
func staysInside(path, link string) bool {
	down := strings.Split(link, "/")
	for len(down) > 0 && (down[0] == ".." || down[0] == ".") {
		down = down[1:]
	}
	return !filepath.IsAbs(link) && !slices.Contains(down, "..") && filepath.IsLocal(filepath.Join(filepath.Dir(path), link))
}

// folder is a directory that results go into.
type folder struct {
	// real is its absolute path, without symlinks.
	real string
	// depth is its path from the last symlink on the way to it, or from the target if there is none.
	depth string
}

// enter makes a directory below the target. It follows the user's symlinks, wherever they lead but
// into .git. It follows none that a node has sent, since that could send results to any name here.
func (t *Target) enter(dir string) (f folder, err error) {
	f = folder{real: t.dir, depth: "."}
	if dir == "." {
		return f, nil
	}
	t.ledger.locked(true, func(ledger *os.File) {
		name := ""
		for part := range strings.SplitSeq(dir, "/") {
			name = filepath.Join(name, part)
			if f, err = t.descend(ledger, f, name); err != nil {
				return
			}
		}
	})
	return f, err
}

func (t *Target) descend(ledger *os.File, from folder, name string) (folder, error) {
	next := folder{real: filepath.Join(from.real, filepath.Base(name)), depth: filepath.Join(from.depth, filepath.Base(name))}
	switch seen := blob.Sight(next.real); {
	case seen.Mode.IsDir():
		return next, nil
	case !seen.Found():
		err := os.Mkdir(next.real, 0o777)
		if err == nil {
			_ = t.ledger.add(ledger, Record{Entry: blob.Entry{Path: name, Mode: fs.ModeDir}, At: time.Now()})
		}
		return next, err
	}
	link, err := os.Readlink(next.real)
	if err != nil {
		return next, fmt.Errorf("%s here is a file, where a directory is needed", name)
	} else if t.ledger.links[link] {
		return next, fmt.Errorf("%s here is a symlink that a job made", name)
	}
	resolved, err := filepath.EvalSymlinks(next.real)
	if err != nil {
		return next, fmt.Errorf("%s here is a symlink to %s, which cannot be reached", name, link)
	} else if inGit(strings.TrimPrefix(resolved, t.dir+"/")) {
		return next, fmt.Errorf("%s here leads into .git", name)
	}
	return folder{real: resolved, depth: "."}, nil
}
