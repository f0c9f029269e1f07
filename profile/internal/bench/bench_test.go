package bench

import (
	"os"
	"path/filepath"
	"testing"

	"hecate/internal/render/units"
	"hecate/internal/testing/testutil"
)

func TestTriadSize(t *testing.T) {
	for _, c := range []struct{ cache, available, want int64 }{
		{units.MB, 300 * units.MB, 75 * units.MB}, // a 1 GB board
		{0, 8 * units.GB, 128 * units.MB},
		{96 * units.MB, 64 * units.GB, 384 * units.MB},
		{2304 * units.MB, 1024 * units.GB, 2 * units.GB},
		{32 * units.MB, 100 * units.MB, 0},
	} {
		if got, err := TriadSize(c.cache, c.available); got != c.want || (err != nil) != (c.want == 0) {
			t.Errorf("%+v: got %d, %v", c, got, err)
		}
	}
}

func TestDiskBenchmarkLeavesNoFiles(t *testing.T) {
	dir := t.TempDir()
	disk, err := OpenDisk(dir)
	if err != nil {
		testutil.Lacking(t, "a disk with room ("+err.Error()+")")
	}
	defer disk.Close()
	if rounds, err := disk.Write(t.Context()); err != nil || len(rounds) == 0 {
		t.Errorf("Write: got %v, %v", rounds, err)
	}
	if rounds, err := disk.SmallFiles(t.Context()); err != nil || len(rounds) == 0 {
		t.Errorf("SmallFiles: got %v, %v", rounds, err)
	}
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Errorf("files left: %v, %v", left, err)
	}
}

func TestTransferMeasuresARoundEvenIfItsTimeIsUp(t *testing.T) {
	rounds, err := transfer(t.Context(), 0, maxDiskFile, func(int64, int) error { return nil })
	if err != nil || len(rounds) != 1 {
		t.Errorf("got %v, %v", rounds, err)
	}
}

func TestTidyDeletesOnlyWhatAKilledBenchmarkLeft(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{".benchmark-60", "1.claim"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	Tidy(dir)
	if left, err := os.ReadDir(dir); err != nil || len(left) != 1 || left[0].Name() != "1.claim" {
		t.Errorf("files left: %v, %v", left, err)
	}
}
