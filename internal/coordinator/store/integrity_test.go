package store

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"hecate/internal/job"
)

// largeDatabase returns the path of a database that counts as too large for Open to check, and a page of it that Load
// does not read.
func largeDatabase(t *testing.T) (path string, unreadPage int64) {
	limit := maxCheckedAtOpen
	t.Cleanup(func() { maxCheckedAtOpen = limit })
	path = databaseWithOneJob(t)
	s := mustOpen(t, path)
	must(t, s.db.QueryRow("SELECT rootpage - 1 FROM sqlite_schema WHERE name = 'tails'").Scan(&unreadPage))
	must(t, s.Close())
	maxCheckedAtOpen = 0
	return path, unreadPage
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func TestVerifyFindsDamageThatOpenThenRefuses(t *testing.T) {
	path, page := largeDatabase(t)
	good := readFile(t, path)
	spoilt := bytes.Clone(good)
	copy(spoilt[page*4096:], "junk")
	must(t, os.WriteFile(path, spoilt, 0o600))

	s := mustOpen(t, path)
	_, err := s.Load(t.Context())
	must(t, err)
	if err := s.Verify(t.Context()); !errors.Is(err, ErrDamaged) {
		t.Errorf("Verify gave %v", err)
	}
	must(t, s.Close())
	if _, err := Open(t.Context(), path); !errors.Is(err, ErrDamaged) || !bytes.Equal(readFile(t, path), spoilt) {
		t.Errorf("the next Open gave %v, or changed the file", err)
	}

	must(t, os.WriteFile(path, good, 0o600)) // from a backup
	must(t, mustOpen(t, path).Close())
	s = mustOpen(t, path)
	defer s.Close()
	if !s.unverified {
		t.Error("the restored database is still suspect")
	}
}

func TestOpenRefusesALargeDatabaseThatIsCutShort(t *testing.T) {
	path, page := largeDatabase(t)
	must(t, os.Truncate(path, page*4096))
	if _, err := Open(t.Context(), path); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestTheFileDoesNotChangeUntilItIsVerified(t *testing.T) {
	path, _ := largeDatabase(t)
	s := mustOpen(t, path)
	defer s.Close()
	grows := func(id job.ID) bool {
		before, err := os.Stat(path)
		must(t, err)
		tail := Tail{Key: job.Key{Ref: id.Ref(), Store: strings.Repeat("x", 5<<20)}} // over the log's usual limit
		must(t, s.Commit(t.Context(), Batch{Tails: []Tail{tail}}))
		after, err := os.Stat(path)
		must(t, err)
		return after.Size() > before.Size()
	}
	if grows(1) {
		t.Error("the file changed before Verify")
	}
	must(t, s.Verify(t.Context()))
	if !grows(2) {
		t.Error("the log is not moved into the file after Verify")
	}
}

// A process loses its locks on a file when it closes any descriptor of it, and only another process can tell.
func TestVerifyKeepsTheLock(t *testing.T) {
	const variable = "HECATE_TEST_LOCKED_DATABASE"
	if path := os.Getenv(variable); path != "" {
		if _, err := open(t.Context(), path, time.Millisecond); err == nil || !strings.Contains(err.Error(), "locked") {
			t.Fatalf("got %v", err)
		}
		return
	}
	path, _ := largeDatabase(t)
	s := mustOpen(t, path)
	defer s.Close()
	must(t, s.Verify(t.Context()))
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), variable+"="+path)
	if output, err := other.CombinedOutput(); err != nil {
		t.Errorf("another process: %v\n%s", err, output)
	}
}
