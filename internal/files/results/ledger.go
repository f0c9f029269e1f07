package results

import (
	"cmp"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
)

// Origin identifies the attempt that wrote a result, and its node.
type Origin struct {
	Job     job.ID
	Stamp   job.Stamp
	Attempt int
	Node    string
}

// before reports whether o belongs to an earlier job than other, or to an earlier attempt of the same job.
func (o Origin) before(other Origin) bool {
	return cmp.Or(cmp.Compare(o.Stamp, other.Stamp), cmp.Compare(o.Attempt, other.Attempt)) < 0
}

// Record describes a file that hecate delivered, or a directory that hecate created for one.
type Record struct {
	// Entry describes the file as it was delivered. Its Path is relative to the ledger's directory.
	blob.Entry
	// Result is the file's path in the job's tree.
	Result string
	Origin
	// At is the time of delivery.
	At time.Time
}

func (r Record) pack() []byte {
	var body, framed blob.PackWriter
	r.Pack(&body)
	body.String(r.Result)
	body.String(r.Node)
	for _, n := range [...]int64{r.Modified, int64(r.Job), int64(r.Stamp), int64(r.Attempt), r.At.UnixNano()} {
		body.Int(n)
	}
	framed.String(string(body))
	return framed
}

func unpackRecord(body string) (Record, error) {
	in := blob.NewPackReader([]byte(body))
	r := Record{Entry: blob.UnpackEntry(in), Result: in.String(), Origin: Origin{Node: in.String()}}
	r.Modified = in.Int()
	r.Job = job.ID(in.Int())
	r.Stamp = job.Stamp(in.Int())
	r.Attempt = int(in.Int())
	r.At = time.Unix(0, in.Int())
	return r, in.Err
}

// Ledger records the hashes of the files that hecate has delivered into one directory. Several processes may use it at
// once. If it is lost or cannot be written, new results get alternate names instead of replacing earlier ones.
//
// Its file holds a random header followed by records. The last record for a path is the valid one. The header changes
// whenever the file is rewritten. The file is named after the directory's inode, so it survives a rename.
type Ledger struct {
	dir, path string

	mu      sync.Mutex
	header  string
	size    int64 // how many bytes of the file have been read
	count   int   // how many records those bytes hold, including superseded ones
	records map[string]Record
	// linkTargets holds the targets of the symlinks among the records.
	linkTargets map[string]bool
}

const headerSize = 16

// LedgerDir is the directory, in a machine's state directory, that holds all ledgers.
const LedgerDir = "delivered"

// LedgerOf returns the ledger of a directory.
func LedgerOf(state statedir.Dir, dir string) *Ledger {
	name := "dir-" + strconv.FormatUint(blob.Inode(dir), 10)
	return &Ledger{
		dir: dir, path: state.Path(LedgerDir, name),
		records: map[string]Record{}, linkTargets: map[string]bool{},
	}
}

// withLock locks the ledger against other goroutines and processes, updates the records from the file, and calls use.
// file is nil if the ledger cannot be opened.
func (l *Ledger) withLock(create bool, use func(file *os.File)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	flags := os.O_RDWR
	if create {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o700) // if this fails, so does OpenFile
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(l.path, flags, 0o600)
	if err == nil {
		defer file.Close()
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // on a file system without locks, a record may be lost
		l.readNewRecords(file)
	}
	use(file)
}

// readNewRecords reads the records that were appended since the last call, or all of them if the file was rewritten.
func (l *Ledger) readNewRecords(file *os.File) {
	header := make([]byte, headerSize)
	if _, err := file.ReadAt(header, 0); err != nil {
		l.rewrite(file, nil)
		return
	}
	if string(header) != l.header {
		l.reset(string(header))
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, l.size, math.MaxInt64-l.size))
	start := l.size
	for in := blob.NewPackReader(data); in.More(); {
		record, err := unpackRecord(in.String())
		if err != nil { // a crash or a full disk left a partial record
			_ = file.Truncate(l.size)
			return
		}
		l.remember(record)
		l.size = start + int64(in.Offset())
	}
}

func (l *Ledger) reset(header string) {
	l.header = header
	l.size = headerSize
	l.count = 0
	l.records = map[string]Record{}
	l.linkTargets = map[string]bool{}
}

func (l *Ledger) remember(r Record) {
	l.records[r.Path] = r
	l.count++
	if r.Link != "" {
		l.linkTargets[r.Link] = true
	}
}

func (l *Ledger) rewrite(file *os.File, records []Record) {
	l.reset(statedir.NewID())
	data := []byte(l.header)
	for _, record := range records {
		data = append(data, record.pack()...)
		l.remember(record)
	}
	l.size = int64(len(data))
	_ = file.Truncate(0)
	_, _ = file.WriteAt(data, 0) // records that cannot be written are lost, which is safe
}

// add appends a record. It must be called inside withLock. The record stays in memory even if the write fails.
func (l *Ledger) add(file *os.File, r Record) error {
	data := r.pack()
	_, err := file.WriteAt(data, l.size)
	if err == nil {
		l.size += int64(len(data))
	}
	l.remember(r)
	return err
}

// Records returns the latest record for each path, in no particular order.
func (l *Ledger) Records() (all []Record) {
	l.withLock(false, func(*os.File) { all = slices.Collect(maps.Values(l.records)) })
	return all
}

// Prune drops the records of files that no longer exist, and compacts the file. Call it when a job is submitted: a
// result that the user moved away before then counts as the user's own file, even if it is moved back later.
func (l *Ledger) Prune() {
	records := l.Records()
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Path, b.Path) })
	paths := make([]string, len(records))
	for i := range records {
		paths[i] = records[i].Path
	}
	missing := map[Record]bool{}
	for i, stat := range blob.LstatAll(l.dir, paths) {
		if !stat.Found() {
			missing[records[i]] = true
		}
	}
	l.withLock(false, func(file *os.File) {
		mostlySuperseded := l.count > 2*len(l.records)+100
		if file != nil && (len(missing) > 0 || mostlySuperseded) {
			current := slices.Collect(maps.Values(l.records))
			l.rewrite(file, slices.DeleteFunc(current, func(r Record) bool { return missing[r] }))
		}
	})
}
