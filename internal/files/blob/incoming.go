package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ErrDamaged means that received content does not have the hash that the sender announced.
var ErrDamaged = errors.New("it arrived damaged")

// Incoming receives content whose hash is known in advance. An interrupted transfer can be resumed.
type Incoming struct {
	io.Writer
	batch *Batch
	blob  Blob
	file  *os.File
	sum   hash.Hash
}

func (b *Batch) partialPath(h Hash) string {
	return filepath.Join(b.store.Dir, partialPrefix+h.String()+"-"+b.label)
}

// Received returns how many bytes of the content an earlier batch with the same label received.
func (b *Batch) Received(h Hash) int64 {
	if info, err := os.Stat(b.partialPath(h)); err == nil {
		return info.Size()
	}
	return 0
}

// Resume starts or continues a transfer. The caller writes the content from offset Received on.
func (b *Batch) Resume(blob Blob) (*Incoming, error) {
	file, err := os.OpenFile(b.partialPath(blob.Hash), os.O_RDWR|os.O_CREATE, 0o600)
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

// Suspend closes the partial file and keeps it for a later Resume.
func (in *Incoming) Suspend() { _ = in.file.Close() }

// Finish checks the content's hash and adds the content to the batch.
func (in *Incoming) Finish() error {
	if err := in.file.Close(); err != nil {
		return err
	}
	if Hash(in.sum.Sum(nil)) != in.blob.Hash {
		_ = os.Remove(in.file.Name())
		return fmt.Errorf("content %.12s: %w", in.blob.Hash, ErrDamaged)
	}
	in.batch.markReady(in.blob.Hash, in.file.Name())
	return nil
}

// DropPartial deletes the files that batches with this label have received and not committed.
func (s Store) DropPartial(label string) {
	entries, _ := os.ReadDir(s.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), partialPrefix) && strings.HasSuffix(entry.Name(), "-"+label) {
			_ = os.Remove(filepath.Join(s.Dir, entry.Name()))
		}
	}
}
