package agent

import (
	"slices"
	"sync"

	"hecate/internal/files/blob"
)

// cacheIndex remembers which content has been found in the cache, so that a tree with one edit costs one stat.
type cacheIndex struct {
	mu     sync.Mutex
	hashes map[blob.Hash]bool
}

// maxIndexed bounds the index's memory to about 20 MB.
const maxIndexed = 250000

// missing returns the blobs that the cache lacks, without duplicates. It overwrites its argument.
func (x *cacheIndex) missing(cache blob.Store, blobs []blob.Blob) []blob.Blob {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.hashes == nil || len(x.hashes) > maxIndexed {
		x.hashes = map[blob.Hash]bool{}
	}
	listed := map[blob.Hash]bool{}
	return slices.DeleteFunc(blobs, func(b blob.Blob) bool {
		if x.hashes[b.Hash] || listed[b.Hash] {
			return true
		}
		if cache.Has(b.Hash) {
			x.hashes[b.Hash] = true
			return true
		}
		listed[b.Hash] = true
		return false
	})
}

// drop makes the next call to missing look for these hashes on disk.
func (x *cacheIndex) drop(hashes ...blob.Hash) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, hash := range hashes {
		delete(x.hashes, hash)
	}
}

// reset must follow any deletion from the cache.
func (x *cacheIndex) reset() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.hashes = nil
}
