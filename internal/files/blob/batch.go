package blob

import (
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"hecate/internal/files/sparse"
	"hecate/internal/host/statedir"
)

// partialPrefix starts the name of a file in a store that has not been committed.
const partialPrefix = "part-"

// Batch adds content to a store. The content appears in the store only at Commit, which syncs all of it together.
type Batch struct {
	store Store
	// label separates the batch's partial files from other batches'. A later batch with the same label resumes them.
	label string
	// ready holds the temporary path of each complete file, and order lists them as they were added.
	ready map[Hash]string
	order []Hash
}

// NewBatch begins a batch.
func (s Store) NewBatch(label string) (*Batch, error) {
	return &Batch{store: s, label: label, ready: map[Hash]string{}}, os.MkdirAll(s.Dir, 0o700)
}

func (b *Batch) markReady(h Hash, path string) {
	b.ready[h] = path
	b.order = append(b.order, h)
}

// Add reads r into the batch.
func (b *Batch) Add(r io.Reader) (Blob, error) {
	return b.AddParts(func(to sparse.Sink) error {
		_, err := io.Copy(to, r)
		return err
	})
}

// AddParts adds the content that produce passes on. If the store already has the content, AddParts only renews it.
func (b *Batch) AddParts(produce func(sparse.Sink) error) (Blob, error) {
	temp, err := os.CreateTemp(b.store.Dir, partialPrefix+"*")
	if err != nil {
		return Blob{}, err
	}
	w := sparse.Writer{File: temp, Sum: sha256.New()}
	err = errors.Join(produce(w.Put), w.Finish(), temp.Close())
	blob := Blob{Hash: Hash(w.Sum.Sum(nil)), Size: w.Size}
	if err != nil {
		return blob, errors.Join(err, os.Remove(temp.Name()))
	}
	if b.ready[blob.Hash] != "" || b.store.Renew(blob.Hash) {
		return blob, os.Remove(temp.Name())
	}
	b.markReady(blob.Hash, temp.Name())
	return blob, nil
}

// AddFile reads a file into the batch.
func (b *Batch) AddFile(path string) (Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return Blob{}, err
	}
	defer file.Close()
	return b.AddParts(func(to sparse.Sink) error { return sparse.ReadAll(file, to) })
}

// Commit syncs the batch's files, renames them into the store in the order in which they were added, and syncs the
// store's directory.
func (b *Batch) Commit() error {
	if len(b.ready) == 0 {
		return nil
	}
	if err := b.sync(); err != nil {
		return err
	}
	for len(b.order) > 0 {
		h := b.order[0]
		if err := os.Rename(b.ready[h], b.store.Path(h)); err != nil {
			return err
		}
		delete(b.ready, h)
		b.order = b.order[1:]
	}
	return statedir.Sync(b.store.Dir)
}

// sync flushes the ready files to disk. For many files, one sync of the file system is faster. For a few it may be
// much slower, because it also flushes what other programs have written.
func (b *Batch) sync() error {
	const maxSyncedSingly = 32
	if len(b.ready) > maxSyncedSingly {
		return SyncDisk(b.store.Dir)
	}
	for _, path := range b.ready {
		if err := statedir.Sync(path); err != nil {
			return err
		}
	}
	return nil
}

// Abort deletes the files that have been added and not committed.
func (b *Batch) Abort() {
	for _, path := range b.ready {
		_ = os.Remove(path)
	}
}
