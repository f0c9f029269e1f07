package bench

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"

	"hecate/internal/render/units"
	"hecate/internal/testing/testutil"
)

// Every lane starts from another value, so one that is skipped, swapped or done twice shows.
func TestKernelArithmetic(t *testing.T) {
	for _, kernel := range Kernels() {
		t.Run(kernel.Name, func(t *testing.T) {
			acc := make([]float64, kernel.Lanes+8)
			for i := range acc {
				acc[i] = float64(i)
			}
			kernel.run(acc[:kernel.Lanes], 1.5, 2, 1000)
			for i, got := range acc {
				want := float64(i)
				if i < kernel.Lanes {
					want += 3000
				}
				if got != want {
					t.Fatalf("value %d is %g, want %g", i, got, want)
				}
			}
		})
	}
}

func TestTriadArithmetic(t *testing.T) {
	for _, run := range []triad{fastestTriad(), triadPortable} {
		a, b, c, want := make([]float64, 32), make([]float64, 24), make([]float64, 24), make([]float64, 32)
		for i := range b {
			b[i], c[i], want[i] = float64(i), float64(100*i), float64(301*i)
		}
		if run(a[:24], b, c, 3); !slices.Equal(a, want) {
			t.Errorf("got %v", a)
		}
	}
}

func TestNEONUnderEmulation(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH == "arm64" {
		t.Log("NEON is either tested natively here, or cannot be emulated")
		return
	}
	cmd := exec.Command("go", "test", "-v", "-race=false", "-count=1", "-run", "Arithmetic", "-exec", testutil.NeedProgram(t, "qemu-aarch64"), ".")
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "PASS: TestKernelArithmetic/NEON") {
		t.Errorf("%v\n%s", err, out)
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

func TestTheDiskIsLeftAsItWas(t *testing.T) {
	dir := t.TempDir()
	disk, err := OpenDisk(dir)
	if err != nil {
		testutil.Lacking(t, "a disk with room ("+err.Error()+")")
	}
	defer disk.Close()
	written, writeErr := disk.Write(t.Context())
	files, filesErr := disk.SmallFiles(t.Context())
	if left, _ := os.ReadDir(dir); writeErr != nil || filesErr != nil || len(written) == 0 || len(files) == 0 || len(left) > 0 {
		t.Errorf("got %v, %v and %v, %v; left %v", written, writeErr, files, filesErr, left)
	}
}
