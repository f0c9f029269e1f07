package agent

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"hecate/internal/agentapi"
	"hecate/internal/home"
	"hecate/internal/job"
	"hecate/internal/wire"
)

// compactAt is how far past twice its live size a journal grows before it is rewritten.
const compactAt = 4 << 20

// journal records the attempts that the agent has accepted and not yet been
// released from. One append and one sync cover a whole batch. It is not safe for
// concurrent use.
type journal struct {
	path     string
	file     *os.File
	size     int64
	liveSize int64 // after the last rewrite
	live     map[job.Key]accepted
	order    int
}

// accepted is an attempt as the journal keeps it.
type accepted struct {
	Offer agentapi.Offer
	// Boot tells whether the machine has restarted since.
	Boot  string
	order int
}

// change is one record. It is stored as a frame that holds a sealed.
type change struct {
	Accepted []accepted `cbor:",omitempty"`
	Released []job.Key  `cbor:",omitempty"`
}

type sealed struct {
	Body []byte
	Sum  uint32
}

// openJournal reads a journal up to the first record that a crash tore.
func openJournal(path string) (*journal, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	j := &journal{path: path, live: map[job.Key]accepted{}}
	for in := bytes.NewReader(data); ; j.size = int64(len(data) - in.Len()) {
		record, err := wire.Read[sealed](in)
		if err != nil || len(record.Body) == 0 || crc32.ChecksumIEEE(record.Body) != record.Sum {
			break
		}
		c, err := wire.Unmarshal[change](record.Body)
		if err != nil {
			return nil, fmt.Errorf("%s cannot be read: %w", path, err)
		}
		j.apply(c)
	}
	if j.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	return j, errors.Join(j.file.Truncate(j.size), home.Sync(filepath.Dir(path)))
}

func (j *journal) apply(c change) {
	for _, key := range c.Released {
		delete(j.live, key)
	}
	for _, a := range c.Accepted {
		j.order++
		a.order = j.order
		j.live[a.Offer.Key] = a
	}
}

// entries returns the live attempts, oldest first.
func (j *journal) entries() []accepted {
	return slices.SortedFunc(maps.Values(j.live), func(a, b accepted) int { return a.order - b.order })
}

// record appends a change. Only acceptances are synced: after a power cut, an
// attempt whose release was lost is merely reported once more.
func (j *journal) record(c change) error {
	var frame bytes.Buffer
	err := seal(&frame, c)
	if err == nil {
		_, err = j.file.WriteAt(frame.Bytes(), j.size)
	}
	if err == nil && len(c.Accepted) > 0 {
		err = j.file.Sync()
	}
	if err != nil {
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.apply(c)
	j.size += int64(frame.Len())
	if len(j.live) == 0 && j.file.Truncate(0) == nil { // also drops the jobs' environments
		j.size, j.liveSize = 0, 0
	} else if j.size > 2*j.liveSize+compactAt {
		j.rewrite()
	}
	return nil
}

// rewrite replaces the file by one with the live attempts alone. If it cannot, the old one goes on.
func (j *journal) rewrite() {
	var all bytes.Buffer
	for _, a := range j.entries() {
		if seal(&all, change{Accepted: []accepted{a}}) != nil {
			return
		}
	}
	file, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return
	}
	if _, err := file.Write(all.Bytes()); err != nil || file.Sync() != nil || os.Rename(file.Name(), j.path) != nil {
		_, _ = file.Close(), os.Remove(file.Name())
		return
	}
	_, _ = j.file.Close(), home.Sync(filepath.Dir(j.path))
	j.file, j.size, j.liveSize = file, int64(all.Len()), int64(all.Len())
}

func seal(to *bytes.Buffer, c change) error {
	body, err := wire.Marshal(c)
	if err != nil {
		return err
	}
	return wire.Write(to, sealed{Body: body, Sum: crc32.ChecksumIEEE(body)})
}

func (j *journal) close() { _ = j.file.Close() }
