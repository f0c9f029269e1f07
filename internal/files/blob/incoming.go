package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

// ErrDamaged means that received content does not have the hash that the sender announced.
var ErrDamaged = errors.New("it arrived damaged")

// Incoming receives content whose hash is known in advance. An interrupted transfer can be resumed.
type Incoming struct {
	batch *Batch
	blob  Blob
	file  *os.File
	// sum is nil if the content is not checked.
	sum hash.Hash
	// size is how much the file holds, and syncedAt what it held when the last sync began.
	size, syncedAt int64
	syncs          sync.WaitGroup
	syncing        atomic.Bool
}

// syncEvery is how many bytes arrive between two syncs, which run while more arrive.
const syncEvery = 64 << 20

func (b *Batch) partialPath(h Hash) string {
	return filepath.Join(b.store.Dir, partialPrefix+h.String()+"-"+b.label)
}

// markPath names a symlink whose target is the length of a partial file that is known to be on disk.
func (b *Batch) markPath(h Hash) string {
	return filepath.Join(b.store.Dir, partialPrefix+"synced-"+h.String()+"-"+b.label)
}

// Received returns how many bytes of the content an earlier batch with the same label received. Unless the content
// will be checked, it counts only those that a power cut cannot have damaged.
func (b *Batch) Received(h Hash, checked bool) int64 {
	size := Lstat(b.partialPath(h)).Size
	if checked || size == 0 {
		return size
	}
	mark, _ := os.Readlink(b.markPath(h))
	synced, _ := strconv.ParseInt(mark, 10, 64)
	return min(size, synced)
}

// Resume starts or continues a transfer. The caller writes the content from offset on, which Received has given.
func (b *Batch) Resume(blob Blob, offset int64, checked bool) (*Incoming, error) {
	file, err := os.OpenFile(b.partialPath(blob.Hash), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	in := &Incoming{batch: b, blob: blob, file: file, size: offset, syncedAt: offset}
	if checked {
		in.sum = sha256.New()
		_, err = io.CopyN(in.sum, file, offset)
	} else {
		_, err = file.Seek(offset, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return in, nil
}

func (in *Incoming) Write(data []byte) (int, error) {
	n, err := in.file.Write(data)
	in.size += int64(n)
	if in.sum != nil {
		_, _ = in.sum.Write(data[:n])
	}
	if size := in.size; size-in.syncedAt >= syncEvery && !in.syncing.Swap(true) {
		in.syncedAt = size
		in.syncs.Go(func() {
			defer in.syncing.Store(false)
			in.sync(size)
		})
	}
	return n, err
}

// sync flushes the file, and marks its first size bytes as safe. A failure only costs a longer transfer next time.
func (in *Incoming) sync(size int64) {
	if mark := in.batch.markPath(in.blob.Hash); in.file.Sync() == nil && in.sum == nil {
		_ = os.Remove(mark)
		_ = os.Symlink(strconv.FormatInt(size, 10), mark)
	}
}

// Suspend closes the partial file and keeps it for a later Resume.
func (in *Incoming) Suspend() {
	in.syncs.Wait()
	in.sync(in.size)
	_ = in.file.Close()
}

// Finish checks the content's hash and adds the content to the batch.
func (in *Incoming) Finish() error {
	in.syncs.Wait()
	if in.syncedAt > 0 {
		_ = os.Remove(in.batch.markPath(in.blob.Hash))
	}
	if err := in.file.Close(); err != nil {
		return err
	}
	if in.sum != nil && Hash(in.sum.Sum(nil)) != in.blob.Hash {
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
