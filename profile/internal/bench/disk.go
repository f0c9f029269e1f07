package bench

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/render/units"
)

const (
	maxDiskRound = 16 << 20
	maxDiskFile  = 128 << 20
	// minFree is the free space below which a disk is not measured.
	minFree = 1 << 30
	// filePrefix begins the name of each file that a benchmark writes.
	filePrefix = ".benchmark-"
)

// Disk measures the file system of one directory.
type Disk struct {
	dir    string
	file   *os.File
	buffer []byte
	size   int64 // bytes written so far
}

// OpenDisk prepares to measure dir. It refuses a disk that is nearly full.
func OpenDisk(dir string) (*Disk, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	free := int64(fs.Bavail) * int64(fs.Bsize) //nolint:unconvert // the types differ by system
	if free < minFree {
		return nil, fmt.Errorf("skipped: the disk is nearly full, with %s free", units.Bytes(free))
	}
	file, err := os.CreateTemp(dir, filePrefix+"*")
	if err != nil {
		return nil, err
	}
	// Unlink the file now, so that its space is freed even if the process is killed.
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	buffer, err := mapMemory(maxDiskRound)
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	_, _ = rand.NewChaCha8([32]byte{}).Read(buffer) // a disk may compress zeros
	writeUncached(file)
	return &Disk{dir: dir, file: file, buffer: buffer}, nil
}

// Tidy deletes the files that killed benchmarks have left in dir.
func Tidy(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), filePrefix) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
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

// transferFunc reads or writes n bytes at offset.
type transferFunc func(offset int64, n int) error

// transfer returns the MB/s of each round, until the time budget or the byte limit is reached. It doubles the size
// of a round, and discards the earlier results, for as long as rounds are quick. That keeps an SD card within the
// budget, and measures an SSD's bandwidth instead of its latency. It returns at least one round, however late.
func transfer(ctx context.Context, budget time.Duration, limit int64, move transferFunc) (rounds []float64, err error) {
	size := int64(1 << 20)
	var offset int64
	for begin := time.Now(); offset < limit && (rounds == nil || time.Since(begin) < budget) && ctx.Err() == nil; {
		n := min(size, limit-offset)
		start := time.Now()
		if err := move(offset, int(n)); err != nil {
			return nil, err
		}
		took := time.Since(start)
		offset += n
		rounds = append(rounds, float64(n)/1e6/took.Seconds())
		if took < budget/16 && size < maxDiskRound && offset < limit {
			size *= 2
			rounds = nil
		}
	}
	return rounds, ctx.Err()
}

// SmallFiles returns, for each round, how many files a second were created,
// examined and deleted.
func (d *Disk) SmallFiles(ctx context.Context) (rounds []float64, err error) {
	name := filepath.Join(d.dir, filePrefix+strconv.Itoa(os.Getpid()))
	for begin := time.Now(); (rounds == nil || time.Since(begin) < 100*time.Millisecond) && ctx.Err() == nil; {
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
