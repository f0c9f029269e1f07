package blob

import (
	"errors"
	"os"
	"testing"

	"hecate/internal/files/sparse"
)

func TestWhatAPowerCutLeftDoesNotShowThroughAHole(t *testing.T) {
	store, content := Store{Dir: t.TempDir()}, Blob{Size: 6}
	batch, _ := store.NewBatch("label")
	if err := os.WriteFile(batch.partialPath(content.Hash), []byte("abXXXX"), 0o600); err != nil {
		t.Fatal(err)
	}
	in, err := batch.Resume(content, 2, false)
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(in.Put(sparse.Part{Hole: 4}), in.Finish(), batch.Commit())
	if got, _ := os.ReadFile(store.Path(content.Hash)); err != nil || string(got) != "ab\x00\x00\x00\x00" {
		t.Errorf("got %q, %v", got, err)
	}
}
