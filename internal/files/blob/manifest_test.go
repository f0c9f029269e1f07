package blob

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
)

func packed(entries ...Entry) (list PackWriter) {
	list.Int(manifestVersion)
	for _, entry := range entries {
		entry.Pack(&list)
		list.Int(entry.Modified)
	}
	return list
}

var sampleEntries = []Entry{
	{Path: "a/caf\xe9", Mode: 0o644, Blob: Blob{Hash{1}, 5}, Modified: 7},
	{Path: "l", Mode: fs.ModeSymlink, Link: "a"},
}

func TestParseManifest(t *testing.T) {
	data := packed(sampleEntries...)
	if got, err := parseManifest(data); err != nil || !slices.Equal(got, sampleEntries) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parseManifest(data[:len(data)-1]); !errors.Is(err, ErrGarbled) {
		t.Errorf("a truncated manifest gave %v", err)
	}
	if _, err := parseManifest(packed(Entry{Path: "../up"})); err == nil {
		t.Error("a path outside the tree was accepted")
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(packed(sampleEntries...)))
	f.Add([]byte(packed(Entry{Path: "../up"})))
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := parseManifest(data)
		if err != nil {
			return
		}
		again, err := parseManifest(packed(entries...))
		escapes := slices.ContainsFunc(entries, func(e Entry) bool { return !filepath.IsLocal(e.Path) })
		if err != nil || !slices.Equal(again, entries) || escapes {
			t.Errorf("%v became %v, %v", entries, again, err)
		}
	})
}
