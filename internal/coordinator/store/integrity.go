package store

import (
	"context"
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"hecate/internal/render/text"
)

var errBadRecord = errors.New("a record cannot be decoded")

// checkIntegrity reads every page. Load reads only some tables, so it would miss damage in the others.
func (s *Store) checkIntegrity(ctx context.Context) error {
	var tables int
	if err := s.db.QueryRowContext(ctx, "SELECT count(*) FROM sqlite_schema").Scan(&tables); err != nil {
		return s.readError(err)
	}
	if tables == 0 {
		return s.damageError(errors.New("it is empty"))
	}
	var verdict string
	if err := s.db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
		return s.readError(err)
	}
	if verdict != "ok" {
		return s.damageError(errors.New(text.LastLine(verdict)))
	}
	return nil
}

// readError explains an error from reading the database. It advises replacing the file only if the error proves
// damage. A lock, a failing disk or a lack of memory says nothing about the file's content.
func (s *Store) readError(cause error) error {
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](cause); ok {
		code = failure.Code() & 0xff // the primary code, without its extension
	}
	switch {
	case code == sqlite3.SQLITE_CORRUPT, code == sqlite3.SQLITE_NOTADB, errors.Is(cause, errBadRecord):
		return s.damageError(cause)
	case code == sqlite3.SQLITE_BUSY, code == sqlite3.SQLITE_LOCKED:
		return fmt.Errorf("%s is locked by another program (%w); close that program and try again", s.path, cause)
	}
	return fmt.Errorf("cannot read %s: %w; it holds the queue, so leave it in place and try again", s.path, cause)
}

func (s *Store) damageError(cause error) error {
	return fmt.Errorf("%s is damaged (%w) and was kept; restore it from a backup, or move it away to start afresh",
		s.path, cause)
}
