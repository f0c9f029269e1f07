package fileplan

import (
	"os"
	"path/filepath"
)

// treePath converts a path, absolute or relative to where the job starts, into one relative to the tree's root.
func (p *Plan) treePath(path string) (relative string, inside bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Files.Root, p.Files.Start, path)
	}
	relative, _ = filepath.Rel(p.Files.Root, path)
	return relative, filepath.IsLocal(relative)
}

// resolveWithin resolves the symlinks in path, and returns the result relative to root.
func resolveWithin(root, path string) (relative string, inside bool) {
	resolved, _ := filepath.EvalSymlinks(path)
	relative, err := filepath.Rel(root, resolved)
	return relative, err == nil && filepath.IsLocal(relative)
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func userHome() string {
	dir, _ := os.UserHomeDir()
	return dir
}

// containsHome reports whether dir is the user's home directory, or a directory above it.
func containsHome(dir string) bool {
	_, inside := resolveWithin(dir, userHome())
	return inside
}
