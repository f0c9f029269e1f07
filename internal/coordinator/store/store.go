// Package store keeps a coordinator's state in SQLite. Each row holds one CBOR record, and its other columns exist
// only for lookups. A record may gain fields, but never loses or renames one.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/statedir"
)

// lockTimeout is how long Open waits for another process to release the database.
const lockTimeout = 5 * time.Second

// Store is an open database. It is safe for concurrent use.
type Store struct {
	db   *sql.DB
	path string
	// unverified is set if Open has left the check of every page to Verify.
	unverified bool

	// reading is held during a query. Readers wait for it, and not for the connection, so that a commit gets that next.
	reading sync.Mutex
	// mu is held during a transaction, and guards statements.
	mu sync.Mutex
	// statements caches prepared statements by their SQL.
	statements map[string]*sql.Stmt
}

// Open opens or creates the database at path, and brings its schema up to date. If the database is damaged or comes
// from a newer hecate, Open returns an error and does not change it. Of a large database it checks only the header
// and the schema, and Verify must follow.
func Open(ctx context.Context, path string) (*Store, error) { return open(ctx, path, lockTimeout) }

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

func open(ctx context.Context, path string, timeout time.Duration) (*Store, error) {
	if _, err := os.Lstat(path); errors.Is(err, os.ErrNotExist) {
		if err := create(ctx, path); err != nil {
			return nil, err
		}
	}
	if err := checkPermissions(path); err != nil {
		return nil, err
	}
	s, err := connect(path, timeout)
	if err != nil {
		return nil, err
	}
	err = s.checkIntegrity(ctx)
	if err == nil {
		err = s.migrate(ctx, migrations)
	}
	if err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// create builds a new database under a temporary name, and renames it to path. So an empty database at path is
// always a damaged one.
func create(ctx context.Context, path string) error {
	draft := path + ".new"
	_ = os.Rename(path+"-wal", path+"-wal.old") // it belongs to a database that was moved away
	_ = os.Remove(draft + "-wal")               // left by a create that was interrupted
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	s, err := connect(draft, lockTimeout)
	if err != nil {
		return err
	}
	if err := s.migrate(ctx, migrations); err != nil {
		_ = s.Close()
		return err
	}
	if err := s.Close(); err != nil {
		return err
	}
	if err := os.Rename(draft, path); err != nil {
		return err
	}
	return statedir.Sync(filepath.Dir(path))
}

// checkPermissions names the file that cannot be written. SQLite would report only "disk I/O error".
func checkPermissions(path string) error {
	for _, file := range []string{path, path + "-wal", filepath.Dir(path)} {
		if err := unix.Access(file, unix.R_OK|unix.W_OK); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("cannot write to %s: %w", file, err)
		}
	}
	return nil
}

// connect does not touch the file: the first query does.
func connect(path string, timeout time.Duration) (*Store, error) {
	pragmas := []string{
		fmt.Sprintf("busy_timeout(%d)", timeout.Milliseconds()),
		"locking_mode(EXCLUSIVE)", // WAL then needs no shared memory, which makes it safe on NFS
		"synchronous(FULL)",
		"fullfsync(ON)",
	}
	dsn := url.URL{Scheme: "file", Path: path, RawQuery: url.Values{"_pragma": pragmas}.Encode()}
	db, err := sql.Open("sqlite", dsn.String())
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1)
	return &Store{db: db, path: path, statements: map[string]*sql.Stmt{}}, nil
}
