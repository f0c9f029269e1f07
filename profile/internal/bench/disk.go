package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/render/units"
)

const (
	maxDiskRound = 16 << 20
	maxDiskFile  = 128 << 20
	// minFree is the space below which a disk is left alone.
	minFree = 1 << 30
)

// Disk measures the file system of one directory.
type Disk struct {
	dir    string
	file   *os.File
	buffer []byte
	size   int64
}

// OpenDisk prepares to measure dir. It refuses a disk that is nearly full.
func OpenDisk(dir string) (*Disk, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if free := int64(fs.Bavail) * int64(fs.Bsize); free < minFree { //nolint:unconvert // the types differ by system
		return nil, fmt.Errorf("skipped: the disk is nearly full, with %s free", units.Bytes(free))
	}
	file, err := os.CreateTemp(dir, ".benchmark-*")
	if err != nil {
		return nil, err
	}
	// With no name, the file goes when the process does, however that ends.
	removeErr := os.Remove(file.Name())
	buffer, err := mapMemory(maxDiskRound)
	if err = errors.Join(removeErr, err); err != nil {
		_ = file.Close()
		return nil, err
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(buffer) // a disk may compress zeros
	writeUncached(file)
	return &Disk{dir: dir, file: file, buffer: buffer}, nil
}

// Close frees the disk space.
func (d *Disk) Close() {
	_ = d.file.Close()
	_ = unix.Munmap(d.buffer)
}

// Write returns the MB/s of each round of writing and syncing.
func (d *Disk) Write(ctx context.Context) ([]float64, error) {
	return transfer(ctx, 350*time.Millisecond, maxDiskFile, func(offset int64, n int) error {
		_, err := d.file.WriteAt(d.buffer[:n], offset)
		d.size = offset + int64(n)
		return errors.Join(err, d.file.Sync())
	})
}

// Read returns the MB/s of each round of reading back what Write wrote.
func (d *Disk) Read(ctx context.Context) ([]float64, error) {
	if err := readUncached(d.file); err != nil {
		return nil, err
	}
	return transfer(ctx, 200*time.Millisecond, d.size, func(offset int64, n int) error {
		_, err := d.file.ReadAt(d.buffer[:n], offset)
		return err
	})
}

// transfer times rounds that grow while they are quick, so that an SD card keeps
// to the time and an SSD is not measured by its latency.
func transfer(ctx context.Context, budget time.Duration, limit int64, move func(offset int64, n int) error) (rounds []float64, err error) {
	size := 1 << 20
	for begin, offset := time.Now(), int64(0); offset < limit && time.Since(begin) < budget && ctx.Err() == nil; {
		n, start := int(min(int64(size), limit-offset)), time.Now()
		if err := move(offset, n); err != nil {
			return nil, err
		}
		took := time.Since(start)
		offset, rounds = offset+int64(n), append(rounds, float64(n)/1e6/took.Seconds())
		if took < budget/16 && size < maxDiskRound && offset < limit {
			size, rounds = 2*size, nil
		}
	}
	return rounds, ctx.Err()
}

// SmallFiles returns, for each round, how many files a second were created,
// examined and deleted.
func (d *Disk) SmallFiles(ctx context.Context) (rounds []float64, err error) {
	name := filepath.Join(d.dir, ".benchmark-"+strconv.Itoa(os.Getpid()))
	for begin := time.Now(); time.Since(begin) < 100*time.Millisecond && ctx.Err() == nil; {
		n, start := 0, time.Now()
		for ; time.Since(start) < 15*time.Millisecond; n++ {
			writeErr := os.WriteFile(name, d.buffer[:1024], 0o600)
			_, statErr := os.Stat(name)
			if err := errors.Join(writeErr, statErr, os.Remove(name)); err != nil {
				return nil, err
			}
		}
		rounds = append(rounds, float64(n)/time.Since(start).Seconds())
	}
	return rounds, ctx.Err()
}
