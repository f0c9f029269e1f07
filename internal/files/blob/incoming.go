package blob

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"hecate/internal/files/sparse"
)

// ErrDamaged means that received content does not have the hash that the sender announced.
var ErrDamaged = errors.New("it arrived damaged")

// Incoming receives content whose hash is known in advance. An interrupted transfer can be resumed.
type Incoming struct {
	batch *Batch
	blob  Blob
	// out has no Sum if the content is not checked.
	out sparse.Writer
	// unsynced is how much data has arrived since the last sync began. synced is set once one has.
	unsynced int64
	synced   bool
	syncs    sync.WaitGroup
	syncing  atomic.Bool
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
	in := &Incoming{batch: b, blob: blob, out: sparse.Writer{File: file, Size: offset}, synced: offset > 0}
	if checked {
		in.out.Sum = sha256.New()
		_, err = io.CopyN(in.out.Sum, file, offset)
	} else {
		err = cutAt(file, offset)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return in, nil
}

// cutAt positions a file at offset, and drops what follows, which would otherwise show through a hole.
func cutAt(file *os.File, offset int64) error {
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size == offset {
		return err
	}
	_, err = file.Seek(offset, io.SeekStart)
	return errors.Join(err, file.Truncate(offset))
}

// Put is a sparse.Sink.
func (in *Incoming) Put(part sparse.Part) error {
	err := in.out.Put(part)
	in.unsynced += int64(len(part.Data))
	if size := in.out.Size; in.unsynced >= syncEvery && !in.syncing.Swap(true) {
		in.unsynced, in.synced = 0, true
		in.syncs.Go(func() {
			defer in.syncing.Store(false)
			in.sync(size)
		})
	}
	return err
}

// sync flushes the file, and marks its first size bytes as safe. A failure only costs a longer transfer next time.
func (in *Incoming) sync(size int64) {
	if mark := in.batch.markPath(in.blob.Hash); in.out.File.Sync() == nil && in.out.Sum == nil {
		_ = os.Remove(mark)
		_ = os.Symlink(strconv.FormatInt(size, 10), mark)
	}
}

// Suspend closes the partial file and keeps it for a later Resume.
func (in *Incoming) Suspend() {
	in.syncs.Wait()
	in.sync(in.out.Size)
	_ = in.out.File.Close()
}

// Finish checks the content's hash and adds the content to the batch.
func (in *Incoming) Finish() error {
	in.syncs.Wait()
	if in.synced {
		_ = os.Remove(in.batch.markPath(in.blob.Hash))
	}
	if err := errors.Join(in.out.Finish(), in.out.File.Close()); err != nil {
		return err
	}
	if in.out.Sum != nil && Hash(in.out.Sum.Sum(nil)) != in.blob.Hash {
		_ = os.Remove(in.out.File.Name())
		return fmt.Errorf("content %.12s: %w", in.blob.Hash, ErrDamaged)
	}
	in.batch.markReady(in.blob.Hash, in.out.File.Name())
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
