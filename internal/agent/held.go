package agent

import (
	"slices"
	"sync"

	"hecate/internal/content"
)

// held remembers the content that has been found in the cache, so that a tree with one edit costs one look.
type held struct {
	mu     sync.Mutex
	hashes map[content.Hash]bool
}

// mostHeld bounds its memory, to about 20 MB.
const mostHeld = 250000

// lacking returns those of the blobs that the cache does not have, each once.
func (h *held) lacking(cache content.Store, blobs []content.Blob) []content.Blob {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.hashes == nil || len(h.hashes) > mostHeld {
		h.hashes = map[content.Hash]bool{}
	}
	listed := map[content.Hash]bool{}
	return slices.DeleteFunc(blobs, func(blob content.Blob) bool {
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

func (h *held) drop(hashes ...content.Hash) {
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
