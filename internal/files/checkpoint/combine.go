package checkpoint

import (
	"maps"
	"path"
	"slices"
	"strings"

	"hecate/internal/files/blob"
)

// Combine stores the tree that has the changes of several, which all began as from. Where two have changed a path, the
// earlier one counts.
func (s Store) Combine(from blob.Blob, parts []blob.Blob) (whole Copy, err error) {
	trees := make([]map[string]blob.Entry, 1+len(parts))
	for i, tree := range append([]blob.Blob{from}, parts...) {
		entries, err := s.Manifest(tree)
		if err != nil {
			return whole, err
		}
		trees[i] = map[string]blob.Entry{}
		for _, entry := range entries {
			trees[i][entry.Path] = entry
		}
	}
	entries := combine(trees[0], trees[1:])
	for _, entry := range entries {
		if !entry.Mode.IsDir() {
			whole.Files++
		}
	}
	whole.Bytes = blob.TotalSize(entries)
	batch, err := s.NewBatch("checkpoint")
	if err == nil {
		whole.Tree, err = batch.AddManifest(entries)
	}
	if err == nil {
		err = batch.Commit()
	}
	if err == nil {
		_, err = s.Manifest(whole.Tree) // one part may have a file where another has a directory
	}
	return whole, err
}

func combine(from map[string]blob.Entry, parts []map[string]blob.Entry) []blob.Entry {
	whole := maps.Clone(from)
	for _, part := range parts {
		maps.DeleteFunc(whole, func(name string, _ blob.Entry) bool { return part[name].Path == "" })
	}
	for _, part := range slices.Backward(parts) {
		for name, entry := range part {
			if entry.Same(from[name]) {
				continue
			}
			whole[name] = entry
			for dir := path.Dir(name); part[dir].Path != "" && dir != "."; dir = path.Dir(dir) { // another may have deleted it
				whole[dir] = part[dir]
			}
		}
	}
	return slices.SortedFunc(maps.Values(whole), func(a, b blob.Entry) int { return strings.Compare(a.Path, b.Path) })
}
