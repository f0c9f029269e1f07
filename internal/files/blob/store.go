// Package blob stores files by their SHA-256, so that each is kept and sent once.
package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"hecate/internal/host/statedir"
)

// Hash names some content.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Blob is some content, by name and size. The zero Blob is none.
type Blob struct {
	Hash Hash  `cbor:"Hash"`
	Size int64 `cbor:"Size"`
}

// Store is a directory of content. What is in it is whole, even after a power cut.
type Store struct{ Dir string }

// Path returns where content is, if the store has it.
func (s Store) Path(h Hash) string { return filepath.Join(s.Dir, h.String()) }

// Has reports whether the store has the content.
func (s Store) Has(h Hash) bool {
	_, err := os.Lstat(s.Path(h))
	return err == nil
}

// Renew is Has, and also makes the content count as new, so that a sweep by age spares it.
func (s Store) Renew(h Hash) bool { return os.Chtimes(s.Path(h), time.Time{}, time.Now()) == nil }

// Batch adds content to a store. None of it is there until Commit, which takes one sync for all.
type Batch struct {
	store Store
	// label keeps its partial files apart from other batches'. One with the same label resumes them.
	label string
	ready map[Hash]string
	order []Hash // of ready
}

func (b *Batch) keep(h Hash, path string) { b.ready[h], b.order = path, append(b.order, h) }

// NewBatch begins a batch.
func (s Store) NewBatch(label string) (*Batch, error) {
	return &Batch{store: s, label: label, ready: map[Hash]string{}}, os.MkdirAll(s.Dir, 0o700)
}

// Add reads r into the batch.
func (b *Batch) Add(r io.Reader) (Blob, error) {
	temp, err := os.CreateTemp(b.store.Dir, "part-*")
	if err != nil {
		return Blob{}, err
	}
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(temp, sum), r)
	blob := Blob{Hash: Hash(sum.Sum(nil)), Size: size}
	if err = errors.Join(err, temp.Close()); err != nil || b.ready[blob.Hash] != "" || b.store.Renew(blob.Hash) {
		return blob, errors.Join(err, os.Remove(temp.Name()))
	}
	b.keep(blob.Hash, temp.Name())
	return blob, nil
}

// AddFile reads a file into the batch.
func (b *Batch) AddFile(path string) (Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return Blob{}, err
	}
	defer file.Close()
	return b.Add(file)
}

func (b *Batch) partial(h Hash) string {
	return filepath.Join(b.store.Dir, "part-"+h.String()+"-"+b.label)
}

// DropPartial deletes what batches with this label have received and not committed.
func (s Store) DropPartial(label string) {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "part-") && strings.HasSuffix(entry.Name(), "-"+label) {
			_ = os.Remove(filepath.Join(s.Dir, entry.Name()))
		}
	}
}

// Received returns how much of some content an earlier batch with this label got.
func (b *Batch) Received(h Hash) int64 {
	if info, err := os.Stat(b.partial(h)); err == nil {
		return info.Size()
	}
	return 0
}

// Incoming is content that is arriving.
type Incoming struct {
	io.Writer
	batch *Batch
	blob  Blob
	file  *os.File
	sum   hash.Hash
}

// Resume returns a writer for what follows the part that has been received.
func (b *Batch) Resume(blob Blob) (*Incoming, error) {
	file, err := os.OpenFile(b.partial(blob.Hash), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	in := &Incoming{batch: b, blob: blob, file: file, sum: sha256.New()}
	in.Writer = io.MultiWriter(file, in.sum)
	if _, err := io.Copy(in.sum, file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return in, nil
}

// Suspend keeps what has arrived for a later Resume.
func (in *Incoming) Suspend() { _ = in.file.Close() }

// ErrDamaged means that content did not have the hash that it was sent under.
var ErrDamaged = errors.New("it arrived damaged")

// Finish checks the content and adds it to the batch.
func (in *Incoming) Finish() error {
	if err := in.file.Close(); err != nil {
		return err
	}
	if Hash(in.sum.Sum(nil)) != in.blob.Hash {
		_ = os.Remove(in.file.Name())
		return fmt.Errorf("content %.12s: %w", in.blob.Hash, ErrDamaged)
	}
	in.batch.keep(in.blob.Hash, in.file.Name())
	return nil
}

// Commit makes the batch's content part of the store, in the order in which it was added.
func (b *Batch) Commit() error {
	if len(b.ready) == 0 {
		return nil
	}
	if err := b.sync(); err != nil {
		return err
	}
	for ; len(b.order) > 0; b.order = b.order[1:] {
		if err := os.Rename(b.ready[b.order[0]], b.store.Path(b.order[0])); err != nil {
			return err
		}
		delete(b.ready, b.order[0])
	}
	return statedir.Sync(b.store.Dir)
}

// sync takes the files one by one only if they are few: the whole disk may have much else to write.
func (b *Batch) sync() error {
	if len(b.ready) > 32 {
		return SyncDisk(b.store.Dir)
	}
	for _, path := range b.ready {
		if err := statedir.Sync(path); err != nil {
			return err
		}
	}
	return nil
}

// Abort deletes what has been added and not committed.
func (b *Batch) Abort() {
	for _, path := range b.ready {
		_ = os.Remove(path)
	}
}

// Digest reads r to its end, and names its content.
func Digest(r io.Reader) (Blob, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, r)
	return Blob{Hash: Hash(sum.Sum(nil)), Size: size}, err
}
