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
	"time"

	"hecate/exec"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// compactAt is how many bytes past twice its live size a journal grows before it is rewritten.
const compactAt = 4 << 20

// journal records the attempts that have been accepted and not yet released. One append and one sync cover a whole
// batch. It is not safe for concurrent use.
type journal struct {
	path string
	file *os.File
	// size is the length of the records. Zeros follow up to length, so that releases fit even on a full disk.
	size, length int64
	liveSize     int64 // the size after the last rewrite
	live         map[job.Key]accepted
	order        int // counts accepted attempts
}

// accepted is an attempt as the journal keeps it.
type accepted struct {
	Offer agentapi.Offer `cbor:"Offer"`
	// Boot is the id of the boot in which the attempt was accepted.
	Boot string `cbor:"Boot"`
	// Staging is set until a later record says that the files are ready. The command cannot start before that.
	Staging bool `cbor:"Staging,omitempty"`
	// AwaitsTurn is like Staging, for an attempt behind others in a pipeline.
	AwaitsTurn bool `cbor:"AwaitsTurn,omitempty"`
	// Ended is set once a later record has the attempt's result.
	Ended *outcome `cbor:"Ended,omitempty"`
	order int
}

// ready reports whether the attempt's command may have started.
func (a accepted) ready() bool { return !a.Staging && !a.AwaitsTurn }

// outcome is how a pipeline's task ended. Its keeper records that too, but does not sync it for a short task.
type outcome struct {
	Key     job.Key     `cbor:"Key"`
	Began   time.Time   `cbor:"Began,omitzero"`
	Result  exec.Result `cbor:"Result"`
	LogSize int64       `cbor:"LogSize,omitempty"`
}

// change is one record of the journal.
type change struct {
	Accepted []accepted `cbor:"Accepted,omitempty"`
	Ready    []job.Key  `cbor:"Ready,omitempty"`
	Ended    []outcome  `cbor:"Ended,omitempty"`
	Released []job.Key  `cbor:"Released,omitempty"`
}

// checksummed is the frame in which a change is stored.
type checksummed struct {
	Body []byte `cbor:"Body"`
	Sum  uint32 `cbor:"Sum"`
}

// openJournal reads a journal up to the first record that a crash left incomplete.
func openJournal(path string) (*journal, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	j := &journal{path: path, live: map[job.Key]accepted{}}
	for in := bytes.NewReader(data); ; j.size = int64(len(data) - in.Len()) {
		record, err := wire.Read[checksummed](in)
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
	// An incomplete record is zeroed and not truncated, because a full disk may not give the space back.
	j.length = int64(len(data))
	if torn := data[j.size:]; len(bytes.Trim(torn, "\x00")) > 0 {
		_, err = j.file.WriteAt(make([]byte, len(torn)), j.size)
	}
	return j, errors.Join(err, statedir.Sync(filepath.Dir(path)))
}

func (j *journal) apply(c change) {
	for _, key := range c.Released {
		delete(j.live, key)
	}
	for _, key := range c.Ready {
		if a, live := j.live[key]; live {
			a.Staging, a.AwaitsTurn = false, false
			j.live[key] = a
		}
	}
	for _, ended := range c.Ended {
		if a, live := j.live[ended.Key]; live {
			a.Ended = &ended
			j.live[ended.Key] = a
		}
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

// record appends a change. A release is not synced: if a power cut loses it, the attempt is only reported once more.
func (j *journal) record(c change) error {
	var frame bytes.Buffer
	if err := writeChange(&frame, c); err != nil {
		return err
	}
	end := j.size + int64(frame.Len())
	if len(c.Accepted)+len(c.Ended) > 0 {
		if err := j.reserve(end, len(j.live)+len(c.Accepted)); err != nil {
			return err
		}
	}
	_, err := j.file.WriteAt(frame.Bytes(), j.size)
	switch {
	case err != nil:
	case len(c.Accepted) > 0:
		err = j.file.Sync()
	case len(c.Ready) > 0:
		err = statedir.SyncData(j.file)
	}
	if err != nil {
		j.length = j.size
		return errors.Join(err, j.file.Truncate(j.size))
	}
	j.apply(c)
	j.size, j.length = end, max(j.length, end)
	if len(j.live) == 0 && j.file.Truncate(0) == nil { // this also erases the jobs' environments
		j.size, j.length, j.liveSize = 0, 0, 0
	} else if j.size > 2*j.liveSize+compactAt {
		j.rewrite()
	}
	return nil
}

// reserve extends the file so that the later records of that many attempts fit after offset end.
// Without that space, a full disk would keep the agent from giving the attempts back.
func (j *journal) reserve(end int64, attempts int) error {
	const perAttempt = 320
	room := int64(attempts) * perAttempt
	if end+room <= j.length {
		return nil
	}
	// The extra room is for results. A sync is much faster if the file has not grown.
	n, err := j.file.WriteAt(make([]byte, end+3*room-j.length), j.length)
	j.length += int64(n)
	return err
}

// rewrite replaces the file by one that has only the live attempts. After a failure the old file stays in use.
func (j *journal) rewrite() {
	var all bytes.Buffer
	for _, a := range j.entries() {
		if writeChange(&all, change{Accepted: []accepted{a}}) != nil {
			return
		}
	}
	file, err := os.OpenFile(j.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return
	}
	size := int64(all.Len())
	next := journal{file: file, length: size}
	_, err = file.Write(all.Bytes())
	if err == nil {
		err = next.reserve(size, len(j.live))
	}
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = os.Rename(file.Name(), j.path)
	}
	if err != nil {
		_ = file.Close()
		_ = os.Remove(file.Name())
		return
	}
	_ = j.file.Close()
	_ = statedir.Sync(filepath.Dir(j.path))
	j.file = file
	j.size, j.length, j.liveSize = size, next.length, size
}

func writeChange(to *bytes.Buffer, c change) error {
	body, err := wire.Marshal(c)
	if err != nil {
		return err
	}
	return wire.Write(to, checksummed{Body: body, Sum: crc32.ChecksumIEEE(body)})
}

func (j *journal) close() { _ = j.file.Close() }
