package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"hecate/internal/render/text"
)

// ErrDamaged is wrapped by each error that proves the database to be damaged.
var ErrDamaged = errors.New("damaged")

var errBadRecord = errors.New("a record cannot be decoded")

// maxCheckedAtOpen is the size of the largest database whose every page Open reads, in bytes. Tests change it.
var maxCheckedAtOpen int64 = 32 << 20

// suspectSuffix names an empty file beside the database, which says that Verify has found damage.
const suspectSuffix = "-suspect"

// checkIntegrity reads every page, or leaves that to Verify if it would take long. Load reads only a part of the
// database, so it would miss damage in the rest.
func (s *Store) checkIntegrity(ctx context.Context) error {
	var tables, version int
	var size int64
	const query = `SELECT (SELECT count(*) FROM sqlite_schema), user_version, page_count * page_size
		FROM pragma_user_version, pragma_page_count, pragma_page_size`
	if err := s.db.QueryRowContext(ctx, query).Scan(&tables, &version, &size); err != nil {
		return s.readError(err)
	}
	if tables == 0 {
		return s.damageError(errors.New("it is empty"))
	}
	_, err := os.Stat(s.path + suspectSuffix)
	if size > maxCheckedAtOpen && version == len(migrations) && errors.Is(err, os.ErrNotExist) && s.freezeFile(ctx) {
		s.unverified = true
		return nil
	}
	if err := s.checkPages(ctx, s.db); err != nil {
		return err
	}
	_ = os.Remove(s.path + suspectSuffix) // it is usually not there
	return nil
}

// freezeFile moves the write-ahead log into the database's file, and has later commits go only to the log. The file is
// then complete, and does not change. freezeFile reports whether that worked, which it may not on a full disk.
func (s *Store) freezeFile(ctx context.Context) bool {
	var busy, logged, moved int
	err := s.db.QueryRowContext(ctx, "PRAGMA wal_checkpoint").Scan(&busy, &logged, &moved)
	if err != nil || busy != 0 || logged < 0 || moved != logged {
		return false
	}
	_, err = s.db.ExecContext(ctx, "PRAGMA wal_autocheckpoint = 0")
	return err == nil
}

// Verify reads every page of a database that was too large for Open to do so. It uses a connection of its own, so
// commits and reads go on meanwhile. Call it once, soon after Open, and let it return before Close.
//
// If the error wraps ErrDamaged, the store must be closed. Open then checks the whole database, whatever its size.
func (s *Store) Verify(ctx context.Context) error {
	if !s.unverified {
		return nil
	}
	// An immutable connection takes no lock, and ignores the log.
	dsn := url.URL{Scheme: "file", Path: s.path, RawQuery: "immutable=1&mode=ro"}
	frozen, err := sql.Open("sqlite", dsn.String())
	if err == nil {
		err = s.checkPages(ctx, frozen)
		_ = frozen.Close() // SQLite keeps the descriptor open, since closing it would release the other connection's lock
	}
	if errors.Is(err, ErrDamaged) {
		return errors.Join(err, os.WriteFile(s.path+suspectSuffix, nil, 0o600))
	}
	_, thawErr := s.db.ExecContext(context.WithoutCancel(ctx), "PRAGMA wal_autocheckpoint = 1000") // the default
	return errors.Join(err, thawErr)
}

func (s *Store) checkPages(ctx context.Context, db *sql.DB) error {
	var verdict string
	if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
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
	return fmt.Errorf("%s is %w (%w) and was kept; restore it from a backup, or move it away to start afresh",
		s.path, ErrDamaged, cause)
}
