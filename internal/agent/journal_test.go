package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"hecate/internal/files/blob"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

func keyOf(id job.ID) job.Key { return job.Key{Store: "s", Ref: id.Ref(), Attempt: 1} }

func accepting(id job.ID, size int) change {
	offer := agentapi.Offer{Key: keyOf(id), Argv: []string{strings.Repeat("x", size)}}
	return change{Accepted: []accepted{{Offer: offer}}}
}

// reopened applies changes to the journal at path, and returns what a new agent would find there.
func reopened(t *testing.T, path string, changes ...change) (ids []job.ID) {
	t.Helper()
	for _, batch := range [][]change{changes, nil} {
		j, err := openJournal(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range batch {
			if err := j.record(c); err != nil {
				t.Fatal(err)
			}
		}
		ids = nil
		for _, entry := range j.entries() {
			ids = append(ids, entry.Offer.Job)
		}
		j.close()
	}
	return ids
}

func TestATornRecordIsDroppedAndTheRestKept(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	reopened(t, path, accepting(2, 1), accepting(1, 1))
	first := records(path)
	reopened(t, path, accepting(3, 1))
	whole := records(path)
	flipped := slices.Clone(whole)
	flipped[len(flipped)-20] ^= 1
	zeroed := slices.Concat(first, make([]byte, 99))
	for _, damaged := range [][]byte{whole[:len(first)+2], whole[:len(whole)-1], flipped, zeroed} {
		if err := os.WriteFile(path, damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if ids := reopened(t, path, accepting(4, 1)); !slices.Equal(ids, []job.ID{2, 1, 4}) {
			t.Errorf("got %v", ids)
		}
	}
}

func TestAJournalStaysSmallWhileOneJobRunsOn(t *testing.T) {
	path, changes := filepath.Join(t.TempDir(), "journal"), []change{accepting(1, 1)}
	for id := job.ID(2); id < 50; id++ {
		changes = append(changes, accepting(id, 500<<10), change{Released: []job.Key{keyOf(id)}})
	}
	ids := reopened(t, path, changes...)
	if info, err := os.Stat(path); err != nil || info.Size() > 2*compactAt || !slices.Equal(ids, []job.ID{1}) {
		t.Errorf("got %v in %v, %v", ids, info.Size(), err)
	}
}

// records returns a journal without the zeros that follow its records.
func records(path string) []byte {
	j, _ := openJournal(path)
	defer j.close()
	data, _ := os.ReadFile(path)
	return data[:j.size]
}

func TestAJournalNeedsNoMoreRoomToGiveItsAttemptsBack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "journal")
	var accepts, rest []change
	for id := range job.ID(50) {
		key := job.Key{Store: statedir.NewID(), Ref: job.Ref{Job: 1e12 + id, Task: 1e7}, Attempt: 1000, Stamp: 1 << 60}
		accepts = append(accepts, change{Accepted: []accepted{{Offer: agentapi.Offer{Key: key}, Staging: true}}})
		rest = append(rest, change{Ready: []job.Key{key}}, change{Released: []job.Key{key}})
	}
	reopened(t, path, accepts...)
	before := blob.Lstat(path).Size
	if ids := reopened(t, path, rest[:len(rest)-1]...); len(ids) != 1 || blob.Lstat(path).Size != before {
		t.Errorf("it grew from %d to %d bytes, and holds %v", before, blob.Lstat(path).Size, ids)
	}
}
