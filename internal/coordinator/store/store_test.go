package store

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/internal/job/jobspec"
)

func mustOpen(t *testing.T, path string) *Store {
	t.Helper()
	s, err := Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// filled returns the path of a database that holds one job.
func filled(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	s := mustOpen(t, path)
	must(t, s.Commit(t.Context(), Batch{Jobs: []JobChange{{ID: 1, Request: &jobspec.Request{Argv: []string{"caf\xe9"}}}}}), s.Close())
	return path
}

func TestAMigrationKeepsTheDataOrChangesNothing(t *testing.T) {
	s := mustOpen(t, filled(t))
	defer s.Close()
	const step = "ALTER TABLE jobs ADD COLUMN extra TEXT"
	if err := s.migrate(t.Context(), slices.Concat(migrations, []string{step + "; nonsense"})); err == nil {
		t.Fatal("a broken step passed")
	}
	must(t, s.migrate(t.Context(), slices.Concat(migrations, []string{step})))
	snapshot, err := s.Load(t.Context())
	if err != nil || len(snapshot.Jobs) != 1 || snapshot.Jobs[0].Request.Argv[0] != "caf\xe9" || snapshot.Meta.ID == "" {
		t.Errorf("got %+v, %v", snapshot, err)
	}
}

func TestADatabaseThatCannotBeUsedIsLeftAsItIs(t *testing.T) {
	for want, spoil := range map[string]func(path string){
		"newer hecate": func(path string) {
			s := mustOpen(t, path)
			must(t, s.migrate(t.Context(), slices.Concat(migrations, []string{"SELECT 1"})), s.Close())
		},
		"is damaged": func(path string) { must(t, os.WriteFile(path, bytes.Repeat([]byte("junk"), 4096), 0o600)) },
	} {
		path := filled(t)
		spoil(path)
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), path)
		if after, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), want) || !bytes.Equal(before, after) {
			t.Errorf("want %q and no change, got %v", want, err)
		}
	}
}

func TestOnlyDamageIsCalledDamage(t *testing.T) {
	path := filled(t)
	holder := mustOpen(t, path)
	_, locked := Open(t.Context(), path)
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	_, stopped := holder.Load(interrupted)
	_, err := holder.db.Exec("UPDATE jobs SET status = x'ff'")
	_, garbled := holder.Load(t.Context())
	must(t, err, holder.Close())
	for want, got := range map[string]error{"locked by another": locked, "leave it in place": stopped, "is damaged": garbled} {
		if got == nil || !strings.Contains(got.Error(), want) || strings.Contains(got.Error(), "move it") != (want == "is damaged") {
			t.Errorf("want %q, got %v", want, got)
		}
	}
}
