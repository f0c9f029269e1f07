package joblog

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// Stdout is written as 'o' and stderr as 'E', so every byte says where it belongs.
func TestAnyRangeKeepsTheStreamsApart(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	dir := t.TempDir()
	writer := NewWriter(dir)
	letter := map[bool][]byte{false: []byte("o"), true: []byte("E")}
	var all []byte
	for range 300 {
		stderr := random.IntN(2) == 0
		data := bytes.Repeat(letter[stderr], 1+random.IntN(9))
		_, _ = writer.Stream(stderr).Write(data)
		all = append(all, data...)
	}
	if err := writer.Close(true); err != nil {
		t.Fatal(err)
	}
	for range 300 {
		from, limit := random.IntN(len(all)), 1+random.IntN(60)
		chunks, err := Read(dir, int64(from), int64(limit))
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		for _, chunk := range chunks {
			if chunk.Offset != int64(from+len(got)) || bytes.Contains(chunk.Data, letter[!chunk.Stderr]) {
				t.Fatalf("from %d: wrong chunk %+v", from, chunk)
			}
			got = append(got, chunk.Data...)
		}
		if want := all[from:min(len(all), from+limit)]; !bytes.Equal(got, want) {
			t.Fatalf("from %d: got %s, want %s", from, got, want)
		}
	}
}

func TestAFailingDiskIsReportedButStopsNothing(t *testing.T) {
	writer := NewWriter(filepath.Join(t.TempDir(), "gone", "attempt"))
	if n, err := writer.Stream(false).Write([]byte("abc")); n != 3 || err != nil {
		t.Errorf("Write gave %d, %v", n, err)
	}
	if writer.Close(false) == nil {
		t.Error("Close did not report the loss")
	}
}

func TestChunkCountAndLogSizeAreBounded(t *testing.T) {
	dir := t.TempDir()
	w := NewWriter(dir)
	for i := range 2 * maxChunks {
		_, _ = w.Stream(i%2 == 1).Write([]byte{byte(i)})
	}
	tail, tailErr := Tail(dir)
	start, err := Read(dir, 0, 1<<20)
	if err != nil || tailErr != nil || len(tail) != TailChunks || len(start) != maxChunks {
		t.Fatalf("got %d and %d chunks: %v, %v", len(tail), len(start), tailErr, err)
	}
	if tail[0].Offset != 0 || tail[0].End() != tail[1].Offset {
		t.Errorf("the tail starts with %+v", tail[:2])
	}
	w.size = MaxSize
	_, _ = w.Stream(false).Write([]byte("more"))
	if !errors.Is(w.Close(false), errTooLong) || Size(dir) != 2*maxChunks {
		t.Error("a log grew past its limit, or did not say so")
	}
}

func TestALogResumesAfterItsDiskFailedAndMarksTheGap(t *testing.T) {
	parent := filepath.Join(t.TempDir(), "parent")
	dir := filepath.Join(parent, "attempt")
	w := NewWriter(dir)
	_, _ = w.Stream(false).Write([]byte("lost"))
	_, _ = w.Stream(true).Write([]byte("too"))
	if err := os.Mkdir(parent, 0o700); err != nil {
		t.Fatal(err)
	}
	_, _ = w.Stream(false).Write([]byte("resumed"))
	if err := w.Close(false); err == nil || !strings.HasPrefix(err.Error(), "7 B could not be written") {
		t.Errorf("got %v", err)
	}
	const mark = "\nhecate: output is missing here: no such file or directory\n"
	want := []Chunk{{Data: []byte(mark), Stderr: true}, {Offset: int64(len(mark)), Data: []byte("resumed")}}
	if got, err := Tail(dir); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAGapIsMarkedOnceEvenIfTheMarkFitsOnlyInPieces(t *testing.T) {
	var disk []byte
	var g gapTracker
	for _, room := range []int{5, 2, 0, 9, 0, 100} {
		write := func(p []byte) (int, error) {
			n := min(room, len(p))
			disk = append(disk, p[:n]...)
			room -= n
			if n < len(p) {
				return n, errors.New("full")
			}
			return n, nil
		}
		g.write([]byte("line\n"), write, write)
	}
	if want := "line\nli\nhecate: output is missing here: full\nline\n"; string(disk) != want || g.lost != 18 {
		t.Errorf("got %q, with %d bytes lost", disk, g.lost)
	}
}
