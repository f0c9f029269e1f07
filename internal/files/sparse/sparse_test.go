package sparse

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"hecate/internal/protocol/wire"
	"hecate/internal/testing/testutil"
)

const mb = 1 << 20

func create(t *testing.T) *os.File {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "file"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// withHoles returns a file that has a few bytes at each offset, and its content.
func withHoles(t *testing.T, size int64, offsets ...int64) (*os.File, []byte) {
	t.Helper()
	file, content := create(t), make([]byte, size)
	err := file.Truncate(size)
	for _, offset := range offsets {
		copy(content[offset:], "data")
		_, writeErr := file.WriteAt([]byte("data"), offset)
		err = errors.Join(err, writeErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	if !isSparse(file) {
		testutil.Lacking(t, "a file system with holes")
	}
	return file, content
}

func isSparse(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && hasHoles(info)
}

func TestACopyHasTheSameContentHashAndHoles(t *testing.T) {
	const size = MaxHole + 40*mb
	for _, offsets := range [][]int64{nil, {0}, {size - 4}, {0, 20*mb - 2, size - 4}, {20 * mb}} {
		from, want := withHoles(t, size, offsets...)
		w, data := Writer{File: create(t), Sum: sha256.New()}, 0
		err := ReadAll(from, func(p Part) error {
			encoded, _ := wire.Marshal(p)
			p, err := wire.Unmarshal[Part](encoded)
			data += len(p.Data)
			return errors.Join(err, w.Put(p))
		})
		if err := errors.Join(err, w.Finish()); err != nil {
			t.Fatal(err)
		}
		got, _ := os.ReadFile(w.File.Name())
		if sum := sha256.Sum256(want); !bytes.Equal(got, want) || !bytes.Equal(w.Sum.Sum(nil), sum[:]) {
			t.Errorf("data at %v: the copy or its hash differs", offsets)
		}
		if data > 10*mb || !isSparse(w.File) {
			t.Errorf("data at %v: %d bytes were passed as data, and the copy is sparse: %v", offsets, data, isSparse(w.File))
		}
	}
}

func TestARangeMayBeginAndEndAnywhere(t *testing.T) {
	from, content := withHoles(t, 40*mb, 0, 20*mb)
	for _, r := range [][2]int64{{2, 20*mb + 2}, {mb, 2 * mb}, {20*mb + 1, 40 * mb}, {40 * mb, 40 * mb}} {
		var got bytes.Buffer
		if err := Read(from, r[0], r[1], Dense(&got)); err != nil || !bytes.Equal(got.Bytes(), content[r[0]:r[1]]) {
			t.Errorf("%v: got %d bytes, %v", r, got.Len(), err)
		}
	}
}

func TestAFileThatShrinksIsNotPaddedWithAHole(t *testing.T) {
	from, _ := withHoles(t, 40*mb, 0)
	if err := Read(from, 0, 40*mb, func(Part) error { return from.Truncate(20 * mb) }); !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
}

func TestAnOlderReceiverGetsPlainBytes(t *testing.T) {
	var got []byte
	send := Sink(func(p Part) error {
		encoded, _ := wire.Marshal(p)
		data, err := wire.Unmarshal[[]byte](encoded)
		got = append(got, data...)
		return err
	}).For(false)
	if err := errors.Join(send(Part{Data: []byte("a")}), send(Part{Hole: 2})); err != nil || string(got) != "a\x00\x00" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAnImpossibleHoleIsRefused(t *testing.T) {
	for _, hole := range []int64{-1, MaxHole + 1} {
		encoded, _ := wire.Marshal(hole)
		if part, err := wire.Unmarshal[Part](encoded); err == nil {
			t.Errorf("got %+v", part)
		}
	}
}
