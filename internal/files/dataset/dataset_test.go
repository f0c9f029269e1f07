package dataset_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/files/retention"
	"hecate/internal/files/sparse"
	"hecate/internal/host/statedir"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// scan lists a directory as a dataset, and puts its manifest in a store.
func scan(t *testing.T, source string, manifests blob.Store) (dataset.Set, []blob.Entry) {
	set := dataset.Set{Name: "data", Source: source}
	entries, err := set.Scan(func(string) error { return nil })
	must(t, err)
	batch, err := manifests.NewBatch("")
	must(t, err)
	set.Tree, err = batch.AddManifest(entries)
	must(t, err)
	must(t, batch.Commit())
	return set, entries
}

// send copies what a store lacks of a dataset, and returns the number of files that it copied.
func send(t *testing.T, set dataset.Set, manifests blob.Store, to dataset.Store) (files int) {
	batch, err := to.Content.NewBatch("")
	must(t, err)
	for list := to.Missing(set); ; must(t, batch.Commit()) {
		missing, err := list()
		if must(t, err); len(missing) == 0 {
			must(t, to.Build(set))
			return files - 1
		}
		for _, b := range missing {
			content, err := set.InPlace(manifests)(b)
			must(t, err)
			in, err := batch.Resume(b, 0, false)
			must(t, err)
			_, err = io.Copy(sparse.Sink(in.Put), io.NewSectionReader(content, 0, b.Size))
			must(t, errors.Join(err, in.Finish(), content.Close()))
			files++
		}
	}
}

func TestVersionsShareTheirFilesAndOnlyTheLatestIsKept(t *testing.T) {
	source, manifests, home := t.TempDir(), blob.Store{Dir: t.TempDir()}, t.TempDir()
	t.Cleanup(func() { retention.Remove(home) })
	store := dataset.OnNode(statedir.Dir{Machine: home})
	must(t, os.WriteFile(filepath.Join(source, "a"), []byte("same"), 0o600))
	must(t, os.WriteFile(filepath.Join(source, "b"), []byte("old"), 0o600))
	must(t, os.Symlink("a", filepath.Join(source, "link")))
	first, _ := scan(t, source, manifests)
	if sent := send(t, first, manifests, store); sent != 3 {
		t.Errorf("%d files were sent at first", sent)
	}
	must(t, os.WriteFile(filepath.Join(source, "b"), []byte("newer"), 0o600))
	second, _ := scan(t, source, manifests)
	if sent := send(t, second, manifests, store); sent != 1 {
		t.Errorf("%d files were sent after one edit", sent)
	}

	store.Sweep(time.Hour, []dataset.Set{first})
	old, _ := store.Find(first)
	if content, _ := os.ReadFile(filepath.Join(old, "b")); string(content) != "old" {
		t.Errorf("the version in use has %q", content)
	}
	store.Sweep(0, []dataset.Set{second})
	latest, _ := store.Find(second)
	content, _ := os.ReadFile(filepath.Join(latest, "link"))
	if _, kept := store.Find(first); kept || string(content) != "same" || len(store.Keys()) != 1 {
		t.Errorf("the old version is kept: %t; the new one has %q", kept, content)
	}
}

func TestAFileThatChangesWhileItIsReadIsNotSent(t *testing.T) {
	source, manifests := t.TempDir(), blob.Store{Dir: t.TempDir()}
	must(t, os.WriteFile(filepath.Join(source, "a"), []byte("1234"), 0o600))
	set, entries := scan(t, source, manifests)
	content, err := set.InPlace(manifests)(entries[0].Blob)
	must(t, err)
	defer content.Close()
	must(t, os.WriteFile(filepath.Join(source, "a"), []byte("56789"), 0o600))
	if _, err := content.ReadAt(make([]byte, 2), 2); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("got %v", err)
	}
}

func TestASymlinkLoopIsAnError(t *testing.T) {
	set := dataset.Set{Source: t.TempDir()}
	must(t, os.Symlink(".", filepath.Join(set.Source, "self")))
	if _, err := set.Scan(func(string) error { return nil }); err == nil || !strings.Contains(err.Error(), "self") {
		t.Errorf("got %v", err)
	}
}

func TestAVersionThatAJobHasChangedIsSentAgain(t *testing.T) {
	for command, resent := range map[string]int{
		"chmod 440 d/a": -1, "echo new >d/a": 1, "rm d/a": 0, "touch d/c": 0, "touch c": 0,
	} {
		source, manifests, home := t.TempDir(), blob.Store{Dir: t.TempDir()}, t.TempDir()
		t.Cleanup(func() { retention.Remove(home) })
		store := dataset.OnNode(statedir.Dir{Machine: home})
		shell(t, source, "mkdir d; echo old >d/a; echo old >b; touch -t 202001010000 d/a b")
		set, entries := scan(t, source, manifests)
		send(t, set, manifests, store)
		dir, _ := store.Find(set)
		shell(t, dir, "chmod -R u+w .; "+command)

		content, err := store.Offering(set)(entries[len(entries)-1].Blob)
		if (err != nil) != (resent > 0) {
			t.Errorf("after %q, offering d/a gives the error %v", command, err)
		} else if err == nil {
			must(t, content.Close())
		}
		store.DropAltered(set.Key())
		if _, kept := store.Find(set); kept != (resent < 0) {
			t.Errorf("after %q, the version is kept: %t", command, kept)
		}
		if sent := send(t, set, manifests, store) + 1; sent != max(0, resent) {
			t.Errorf("after %q, %d files were sent", command, sent)
		}
		shell(t, dir, `[ "$(echo * d/* $(cat d/a))" = "b d d/a old" ] && [ "$(ls -l d/a | cut -c1-10)" = -r--r--r-- ]`)
	}
}

func shell(t *testing.T, dir, command string) {
	t.Helper()
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
}
