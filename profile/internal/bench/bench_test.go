package bench

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"hecate/internal/render/units"
	"hecate/internal/testing/testutil"
)

// TestNEONUnderEmulation runs the tests of package kernels for arm64. The go command caches the result until that
// package changes.
func TestNEONUnderEmulation(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH == "arm64" {
		t.Log("NEON is either tested natively here, or cannot be emulated")
		return
	}
	qemu := testutil.NeedProgram(t, "qemu-aarch64")
	cmd := exec.Command("go", "test", "-v", "-race=false", "-vet=off", "-exec", qemu, "../kernels")
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	out, err := cmd.CombinedOutput()
	for _, want := range []string{"PASS: TestKernelArithmetic/NEON", "PASS: TestTriadArithmetic"} {
		if err != nil || !strings.Contains(string(out), want) {
			t.Fatalf("want %q, got %v\n%s", want, err, out)
		}
	}
}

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
