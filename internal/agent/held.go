package agent

import (
	"slices"
	"sync"

	"hecate/internal/files/blob"
)

// held remembers the content that has been found in the cache, so that a tree with one edit costs one look.
type held struct {
	mu     sync.Mutex
	hashes map[blob.Hash]bool
}

// mostHeld bounds its memory, to about 20 MB.
const mostHeld = 250000

// lacking returns those of the blobs that the cache does not have, each once.
func (h *held) lacking(cache blob.Store, blobs []blob.Blob) []blob.Blob {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hashes == nil || len(h.hashes) > mostHeld {
		h.hashes = map[blob.Hash]bool{}
	}
	listed := map[blob.Hash]bool{}
	return slices.DeleteFunc(blobs, func(blob blob.Blob) bool {
		if h.hashes[blob.Hash] || listed[blob.Hash] {
			return true
		} else if cache.Has(blob.Hash) {
			h.hashes[blob.Hash] = true
			return true
		}
		listed[blob.Hash] = true
		return false
	})
}

func (h *held) drop(hashes ...blob.Hash) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, hash := range hashes {
		delete(h.hashes, hash)
	}
}

// forget must follow any deletion from the cache.
func (h *held) forget() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.hashes = nil
}
