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
	CREATE INDEX failed_tasks ON tasks (job) WHERE NOT done AND NOT live;
	CREATE TABLE dropped_arrays (job INTEGER PRIMARY KEY);
	ALTER TABLE jobs ADD COLUMN archived INTEGER NOT NULL DEFAULT 0;
	CREATE INDEX unarchived_jobs ON jobs (id) WHERE NOT archived;
	CREATE TABLE summaries (job INTEGER PRIMARY KEY, state TEXT NOT NULL, ended INTEGER NOT NULL, name INTEGER NOT NULL,
		token TEXT, cancelled_by INTEGER, ancestors BLOB, type TEXT, nodes INTEGER, units INTEGER, work INTEGER);
	CREATE INDEX summaries_by_end ON summaries (ended);
	CREATE INDEX summaries_by_token ON summaries (token) WHERE token NOT NULL;
	CREATE INDEX summaries_by_canceller ON summaries (cancelled_by) WHERE cancelled_by NOT NULL;
	CREATE INDEX summaries_by_type ON summaries (type) WHERE type NOT NULL;
	CREATE TABLE contents (job INTEGER PRIMARY KEY, succeeded INTEGER, bundles BLOB NOT NULL, list BLOB);
	CREATE TABLE areas (job INTEGER, node TEXT, owner TEXT, PRIMARY KEY (job, node, owner)) WITHOUT ROWID;
	CREATE INDEX areas_by_node ON areas (node, owner);
	CREATE TABLE lineage (ancestor INTEGER, job INTEGER, PRIMARY KEY (ancestor, job)) WITHOUT ROWID;
	CREATE INDEX lineage_by_job ON lineage (job);
	CREATE TABLE families (ancestor INTEGER PRIMARY KEY, size INTEGER NOT NULL);
	CREATE TRIGGER family_grows AFTER INSERT ON lineage BEGIN
		INSERT INTO families VALUES (new.ancestor, 1) ON CONFLICT DO UPDATE SET size = size + 1;
	END;
	CREATE TRIGGER family_shrinks AFTER DELETE ON lineage BEGIN
		UPDATE families SET size = size - 1 WHERE ancestor = old.ancestor;
		DELETE FROM families WHERE ancestor = old.ancestor AND size = 0;
	END;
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
