package joblog

import (
	"bytes"
	"math/rand/v2"
	"path/filepath"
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
	writer := NewWriter(filepath.Join(t.TempDir(), "gone"))
	if n, err := writer.Stream(false).Write([]byte("abc")); n != 3 || err != nil {
		t.Errorf("Write gave %d, %v", n, err)
	}
	if writer.Close(false) == nil {
		t.Error("Close did not report the loss")
	}
}
