// Package store keeps a coordinator's state in SQLite. Records are CBOR, whose
// fields are only ever added to; columns hold what rows are found by.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// migrations[i] takes a database from schema version i to i+1. Released ones never change.
var migrations = []string{`
	CREATE TABLE meta (id INTEGER PRIMARY KEY CHECK (id = 1), record BLOB NOT NULL);
	CREATE TABLE nodes (name TEXT PRIMARY KEY, record BLOB NOT NULL);
	CREATE TABLE jobs (id INTEGER PRIMARY KEY, status BLOB NOT NULL);
	CREATE TABLE requests (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
	CREATE TABLE decisions (job INTEGER PRIMARY KEY, record BLOB NOT NULL);
	CREATE TABLE attempts (job INTEGER, task INTEGER, attempt INTEGER, node TEXT, record BLOB NOT NULL,
		PRIMARY KEY (job, task, attempt, node)) WITHOUT ROWID;
	CREATE TABLE tasks (job INTEGER, task INTEGER, live INTEGER NOT NULL, done INTEGER NOT NULL, turn INTEGER NOT NULL, work INTEGER,
		record BLOB NOT NULL, PRIMARY KEY (job, task)) WITHOUT ROWID;
	CREATE INDEX tasks_by_turn ON tasks (job, turn) WHERE turn > 0;
	CREATE INDEX live_tasks ON tasks (live) WHERE live;
	CREATE TABLE tails (job INTEGER, task INTEGER, record BLOB NOT NULL, PRIMARY KEY (job, task));
	CREATE TABLE history (type TEXT, node TEXT, record BLOB NOT NULL, PRIMARY KEY (type, node));
`, `
	CREATE TABLE findings (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
	CREATE TABLE statistics (start INTEGER PRIMARY KEY, record BLOB NOT NULL);
`}

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string

	mu       sync.Mutex // held for a transaction
	prepared map[string]*sql.Stmt
}

// Open opens or creates the database at path and brings its schema up to date.
// One that is damaged, or from a newer hecate, is left as it is.
func Open(ctx context.Context, path string) (*Store, error) {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if err := create(ctx, path); err != nil {
			return nil, err
		}
	}
	for _, file := range []string{path, path + "-wal", filepath.Dir(path)} { // of which SQLite would say only "disk I/O error"
		if err := unix.Access(file, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, os.ErrNotExist) {
			return nil, fmt.Errorf("cannot write to %s: %w", file, err)
		}
	}
	return open(ctx, path, false)
}

// create makes a database under another name first, so that one that is found empty is known to be damaged.
func create(ctx context.Context, path string) error {
	draft := path + ".new"
	_, _ = os.Rename(path+"-wal", path+"-wal.old"), os.Remove(draft+"-wal") // the first belongs to one that was moved away
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	s, err := open(ctx, draft, true)
	if err != nil {
		return err
	} else if err := s.Close(); err != nil {
		return err
	}
	return cmp.Or(os.Rename(draft, path), statedir.Sync(filepath.Dir(path)))
}

func open(ctx context.Context, path string, empty bool) (*Store, error) {
	// With an exclusive lock WAL needs no shared memory, which makes it safe on NFS.
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"_pragma": {
		"busy_timeout(5000)", "locking_mode(EXCLUSIVE)", "synchronous(FULL)", "fullfsync(ON)",
	}}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	s := &Store{db: db, path: path, prepared: map[string]*sql.Stmt{}}
	if !empty {
		err = s.check(ctx)
	}
	if err == nil {
		err = s.migrate(ctx, migrations)
	}
	if err != nil {
		_ = db.Close()
		return nil, err
	}
	return s, nil
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// check looks at every page, since much is read only when it is asked for.
func (s *Store) check(ctx context.Context) error {
	var verdict string
	var tables int
	err := cmp.Or(s.db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema").Scan(&tables), s.db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict))
	switch {
	case err != nil:
		return s.unreadable(err)
	case tables == 0:
		return s.damaged(errors.New("it is empty"))
	case verdict != "ok":
		return s.damaged(errors.New(text.LastLine(verdict)))
	}
	return nil
}

func (s *Store) migrate(ctx context.Context, steps []string) error {
	var version int
	if err := s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return s.unreadable(err)
	}
	if version > len(steps) {
		return fmt.Errorf("%s is from a newer hecate (schema %d; this one knows up to %d) and was left untouched; upgrade hecate", s.path, version, len(steps))
	}
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return fmt.Errorf("cannot open %s: %w", s.path, err)
	}
	for ; version < len(steps); version++ {
		err := s.transact(ctx, func(w *writer) {
			w.exec(steps[version] + fmt.Sprintf("; PRAGMA user_version = %d", version+1))
			if version == 0 {
				w.exec("INSERT INTO meta VALUES (1, ?)", encode(w, Meta{ID: statedir.NewID()}))
			}
		})
		if err != nil {
			return fmt.Errorf("cannot bring %s to schema %d: %w", s.path, version+1, err)
		}
	}
	return nil
}

// unreadable explains an error from reading the database. Only proof of damage leads to the advice
// to replace the file: a lock, a failing disk or a lack of memory says nothing about its content.
func (s *Store) unreadable(cause error) error {
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](cause); ok {
		code = failure.Code() & 0xff // without the extended part
	}
	switch {
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB, errors.Is(cause, errBadRecord):
		return s.damaged(cause)
	case code == sqlite3.SQLITE_BUSY, code == sqlite3.SQLITE_LOCKED:
		return fmt.Errorf("%s is locked by another program (%w); close that program and try again", s.path, cause)
	}
	return fmt.Errorf("cannot read %s: %w; it holds the queue, so leave it in place and try again", s.path, cause)
}

func (s *Store) damaged(cause error) error {
	return fmt.Errorf("%s is damaged (%w) and was kept; restore it from a backup, or move it away to start afresh", s.path, cause)
}

// writer runs the statements of one transaction, up to the first that fails.
type writer struct {
	ctx context.Context
	tx  *sql.Tx
	// known holds the store's statements, and prepared this transaction's.
	known, prepared map[string]*sql.Stmt
	unknown         []string
	err             error
}

func (s *Store) transact(ctx context.Context, write func(*writer)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx, err := s.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	w := &writer{ctx: ctx, tx: tx, known: s.prepared, prepared: map[string]*sql.Stmt{}}
	if write(w); w.err == nil {
		w.err = tx.Commit()
	}
	if w.err != nil {
		_ = tx.Rollback()
		return w.err
	}
	for _, query := range w.unknown { // only now is the connection free
		s.prepared[query], _ = s.db.PrepareContext(ctx, query) //nolint:sqlclosecheck // closed with the database
	}
	return nil
}

func (w *writer) exec(query string, args ...any) {
	switch {
	case w.err != nil || w.prepared[query] != nil:
	case w.known[query] != nil:
		w.prepared[query] = w.tx.StmtContext(w.ctx, w.known[query]) //nolint:sqlclosecheck // closed with the transaction
	default:
		w.prepared[query], w.err = w.tx.PrepareContext(w.ctx, query) //nolint:sqlclosecheck // closed with the transaction
		w.unknown = append(w.unknown, query)
	}
	if w.err == nil {
		_, w.err = w.prepared[query].ExecContext(w.ctx, args...)
	}
}

func encode[T any](w *writer, record T) []byte {
	data, err := wire.Marshal(record)
	w.err = errors.Join(w.err, err)
	return data
}
