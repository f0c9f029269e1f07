package blob

import (
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"hecate/internal/files/sparse"
)

// Content is an open blob.
type Content interface {
	sparse.Source
	io.Closer
}

// Source opens the content that one transfer may send. For any other, it returns ErrNotOffered.
type Source func(Blob) (Content, error)

// ErrNotOffered means that a Source does not have some content, or may not give it.
var ErrNotOffered = errors.New("the content is not offered")

// Offering returns the Source of a bundle's content.
func (s Store) Offering(bundle Bundle) Source {
	offered := sync.OnceValue(func() map[Blob]bool {
		listed, _ := s.Blobs(bundle) // what cannot be listed is not sent
		set := make(map[Blob]bool, len(listed))
		for _, b := range listed {
			set[b] = true
		}
		return set
	})
	return func(b Blob) (Content, error) {
		if b == bundle.Tree {
			go offered() // list the files while the manifest is being sent
		} else if !offered()[b] {
			return nil, ErrNotOffered
		}
		file, err := os.Open(s.Path(b.Hash))
		if err != nil {
			return nil, ErrNotOffered
		}
		return file, nil
	}
}

// Missing lists the content of a bundle that the store lacks, without duplicates. The list is incomplete while the
// tree's manifest is in it.
func (s Store) Missing(bundle Bundle) ([]Blob, error) {
	blobs, err := s.Blobs(bundle)
	listed := map[Hash]bool{}
	return slices.DeleteFunc(blobs, func(b Blob) bool {
		again := listed[b.Hash]
		listed[b.Hash] = true
		return again || s.Has(b.Hash)
	}), err
}
