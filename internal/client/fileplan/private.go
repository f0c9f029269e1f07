package fileplan

import (
	"path/filepath"
	"slices"

	"hecate/internal/files/snapshot"
	"hecate/internal/host/statedir"
)

// Private lists the directories that are sent only if --in names them, or something inside them. Their symlinks are
// resolved.
type Private []string

// PrivateDirs returns ~/.ssh and hecate's state, as far as they exist.
func PrivateDirs(state statedir.Dir) (dirs Private) {
	for _, dir := range []string{filepath.Join(userHome(), ".ssh"), state.Root} {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil {
			dirs = append(dirs, resolved)
		}
	}
	return dirs
}

// Contains reports whether an absolute path is a private directory, or is inside one.
func (dirs Private) Contains(path string) bool {
	return slices.ContainsFunc(dirs, func(private string) bool {
		_, inside := resolveWithin(private, path)
		return inside
	})
}

// overlaps reports whether source is inside a private directory, or contains one.
func (dirs Private) overlaps(source string) bool {
	return dirs.Contains(source) || len(dirs.below(source)) > 0
}

// below returns the private directories inside source, relative to it.
func (dirs Private) below(source string) (inner []string) {
	source, _ = filepath.EvalSymlinks(source)
	for _, private := range dirs {
		if relative, inside := resolveWithin(source, private); inside && relative != "." {
			inner = append(inner, relative)
		}
	}
	return inner
}

// dropFrom removes the private directories below source, which was added to the tree as path.
func (dirs Private) dropFrom(tree *snapshot.Tree, path, source string) {
	for _, inner := range dirs.below(source) {
		tree.Drop(filepath.Join(path, inner))
	}
}

func (p *Plan) private() Private { return PrivateDirs(p.Home) }
