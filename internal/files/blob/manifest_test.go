package blob

import (
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
)

func packed(entries ...Entry) (list PackWriter) {
	list.Int(manifestVersion)
	for _, entry := range entries {
		entry.Pack(&list)
	}
	return list
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(packed(Entry{Path: "a/caf\xe9", Mode: 0o644, Blob: Blob{Hash{1}, 5}}, Entry{Path: "l", Mode: fs.ModeSymlink, Link: "a"})))
	f.Add([]byte(packed(Entry{Path: "../up"})))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := parseManifest(data)
		if err != nil {
			return
		}
		again, err := parseManifest(packed(entries...))
		if err != nil || !slices.Equal(again, entries) || slices.ContainsFunc(entries, func(e Entry) bool { return !filepath.IsLocal(e.Path) }) {
			t.Errorf("%v became %v, %v", entries, again, err)
		}
	})
}
