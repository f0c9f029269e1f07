// Package blob stores files by their SHA-256, so that the same content is stored and sent only once.
package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
	"path/filepath"
	"time"
)

// Hash is the SHA-256 of some content.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Blob identifies content by its hash and size. The zero Blob means no content.
type Blob struct {
	Hash Hash  `cbor:"Hash"`
	Size int64 `cbor:"Size"`
}

// Digest reads r to its end, and returns the hash and size of its content.
func Digest(r io.Reader) (Blob, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, r)
	return Blob{Hash: Hash(sum.Sum(nil)), Size: size}, err
}

// Store is a directory of files that are named by their hashes. Each such file is complete, even after a power cut.
type Store struct{ Dir string }

// Path returns the file that holds the content, whether or not it exists.
func (s Store) Path(h Hash) string { return filepath.Join(s.Dir, h.String()) }

// Has reports whether the store has the content.
func (s Store) Has(h Hash) bool {
	_, err := os.Lstat(s.Path(h))
	return err == nil
}

// Renew sets the content's modification time to now, so that a sweep by age keeps it. It reports whether the store
// has the content.
func (s Store) Renew(h Hash) bool { return os.Chtimes(s.Path(h), time.Time{}, time.Now()) == nil }
