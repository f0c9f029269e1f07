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

// Origin says which attempt wrote a result, and where.
type Origin struct {
	Job     job.ID
	Stamp   job.Stamp
	Attempt int
	Node    string
}

// before reports whether o is of an earlier job than other, or an earlier attempt of the same.
func (o Origin) before(other Origin) bool {
	return cmp.Or(cmp.Compare(o.Stamp, other.Stamp), cmp.Compare(o.Attempt, other.Attempt)) < 0
}

// Record is a file that hecate delivered, or a directory that it made for one.
type Record struct {
	// Entry describes it as it was delivered. Its Path is where it is, below the ledger's directory.
	blob.Entry
	// Result is its path in the job's tree.
	Result string
	Origin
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
	r.Modified, r.Job, r.Stamp, r.Attempt, r.At = in.Int(), job.ID(in.Int()), job.Stamp(in.Int()), int(in.Int()), time.Unix(0, in.Int())
	return r, in.Err
}

// Ledger remembers what hecate has delivered into one directory, by content. Several processes may
// use it at once. If it is lost or cannot be written, results go beside files instead of replacing them.
//
// Its file is a random header and then records, of which the last for a path counts. The header
// changes when the file is rewritten. The file is named by the directory's inode, which a rename keeps.
type Ledger struct {
	dir, path string

	mu      sync.Mutex
	header  string
	size    int64 // of the part of the file that has been read
	count   int   // of the records in that part
	records map[string]Record
	// links holds the targets of the symlinks among those.
	links map[string]bool
}

const headerSize = 16

// LedgerDir is the directory of all ledgers, in a machine's state.
const LedgerDir = "delivered"

// LedgerOf returns the ledger of a directory.
func LedgerOf(state statedir.Dir, dir string) *Ledger {
	name := "dir-" + strconv.FormatUint(blob.Inode(dir), 10)
	return &Ledger{dir: dir, path: state.Path(LedgerDir, name), records: map[string]Record{}, links: map[string]bool{}}
}

// locked calls use with the records up to date, while no other process can change them. file is nil if it cannot be opened.
func (l *Ledger) locked(create bool, use func(file *os.File)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	flags := os.O_RDWR
	if create {
		_ = os.MkdirAll(filepath.Dir(l.path), 0o700) // the open tells
		flags |= os.O_CREATE
	}
	file, err := os.OpenFile(l.path, flags, 0o600)
	if err == nil {
		defer file.Close()
		_ = unix.Flock(int(file.Fd()), unix.LOCK_EX) // without locks, a record may be lost
		l.catchUp(file)
	}
	use(file)
}

func (l *Ledger) catchUp(file *os.File) {
	header := make([]byte, headerSize)
	if _, err := file.ReadAt(header, 0); err != nil {
		l.rewrite(file, nil)
		return
	} else if string(header) != l.header {
		l.reset(string(header))
	}
	data, _ := io.ReadAll(io.NewSectionReader(file, l.size, math.MaxInt64-l.size))
	start := l.size
	for in := blob.NewPackReader(data); in.More(); l.size = start + int64(in.Offset()) {
		record, err := unpackRecord(in.String())
		if err != nil { // a crash or a full disk tore it
			_ = file.Truncate(l.size)
			return
		}
		l.note(record)
	}
}

func (l *Ledger) reset(header string) {
	l.header, l.size, l.count = header, headerSize, 0
	l.records, l.links = map[string]Record{}, map[string]bool{}
}

func (l *Ledger) note(r Record) {
	l.records[r.Path] = r
	l.count++
	if r.Link != "" {
		l.links[r.Link] = true
	}
}

func (l *Ledger) rewrite(file *os.File, records []Record) {
	l.reset(statedir.NewID())
	data := []byte(l.header)
	for _, record := range records {
		data = append(data, record.pack()...)
		l.note(record)
	}
	l.size = int64(len(data))
	_ = file.Truncate(0)
	_, _ = file.WriteAt(data, 0) // what does not fit is forgotten
}

// add is called within locked.
func (l *Ledger) add(file *os.File, r Record) error {
	data := r.pack()
	_, err := file.WriteAt(data, l.size)
	if err == nil {
		l.size += int64(len(data))
	}
	l.note(r)
	return err
}

// Records returns all that has been delivered, in no order.
func (l *Ledger) Records() (all []Record) {
	l.locked(false, func(*os.File) { all = slices.Collect(maps.Values(l.records)) })
	return all
}

// Prune forgets the files that are no longer there. It is called when a job is submitted: a result
// that was moved away before then is the user's, even if it is moved back while the job runs.
func (l *Ledger) Prune() {
	records := l.Records()
	slices.SortFunc(records, func(a, b Record) int { return strings.Compare(a.Path, b.Path) })
	paths := make([]string, len(records))
	for i := range records {
		paths[i] = records[i].Path
	}
	gone := map[Record]bool{}
	for i, seen := range blob.LstatAll(l.dir, paths) {
		if !seen.Found() {
			gone[records[i]] = true
		}
	}
	l.locked(false, func(file *os.File) {
		if file != nil && (len(gone) > 0 || l.count > 2*len(l.records)+100) {
			l.rewrite(file, slices.DeleteFunc(slices.Collect(maps.Values(l.records)), func(r Record) bool { return gone[r] }))
		}
	})
}
