package store

import (
	"context"
	"fmt"

	"hecate/internal/host/statedir"
)

// migrations[i] takes a database from schema version i to i+1. A migration that has been released never changes.
//
//nolint:lll // released text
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
`, `
	CREATE INDEX tasks_by_work ON tasks (job, work) WHERE work NOT NULL;
`}

// migrate applies the steps that the database lacks, each in its own transaction.
func (s *Store) migrate(ctx context.Context, steps []string) error {
	var version int
	if err := s.db.QueryRowContext(ctx, "PRAGMA user_version").Scan(&version); err != nil {
		return s.readError(err)
	}
	if version > len(steps) {
		return fmt.Errorf(
			"%s is from a newer hecate (schema %d; this one knows up to %d) and was left untouched; upgrade hecate",
			s.path, version, len(steps))
	}
	// This is the first write, so it must come after the version check.
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return fmt.Errorf("cannot open %s: %w", s.path, err)
	}
	for ; version < len(steps); version++ {
		err := s.transact(ctx, func(w *writer) {
			w.exec(fmt.Sprintf("%s; PRAGMA user_version = %d", steps[version], version+1))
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
