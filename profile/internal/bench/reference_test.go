package bench

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"hecate/internal/capacity/stats"
	"hecate/internal/testing/testutil"
	"hecate/profile/internal/host"
	"hecate/profile/internal/kernels"
)

// compareWithC runs a benchmark and the C reference in turns, and reports both medians and their ratio.
func compareWithC(b *testing.B, unit string, ours func() []float64, args ...string) {
	reference := filepath.Join(b.TempDir(), "reference")
	gcc := testutil.NeedProgram(b, "gcc")
	build := exec.Command(gcc, "-O3", "-march=native", "-fopenmp", "-o", reference, "testdata/reference.c")
	if out, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	var inGo, inC []float64
	for b.Loop() {
		out, err := exec.Command(reference, args...).Output()
		rate, parseErr := strconv.ParseFloat(string(out), 64)
		if err != nil || parseErr != nil {
			b.Fatal(err, parseErr)
		}
		inGo = append(inGo, stats.Quantile(ours(), 0.5))
		inC = append(inC, rate)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(stats.Quantile(inGo, 0.5), "hecate-"+unit)
	b.ReportMetric(stats.Quantile(inC, 0.5), "C-"+unit)
	b.ReportMetric(stats.Quantile(inGo, 0.5)/stats.Quantile(inC, 0.5), "ratio")
}

// The target is a ratio of at least 0.9.
func BenchmarkComputeBesideC(b *testing.B) {
	cpus := host.UsableCPUs(host.Root)
	compareWithC(b, "GFLOPS", func() []float64 {
		rounds, _ := Compute(kernels.Widest(), cpus.Threads(), cpus.Capacity())
		return rounds
	}, "fma", strconv.Itoa(cpus.Threads()))
}

// The target is a ratio from 0.8 to 1.2.
func BenchmarkTriadBesideC(b *testing.B) {
	threads := host.UsableCPUs(host.Root).Threads()
	cache, available := host.LastCache(host.Root), host.ReadMemory(host.Root).Available
	size, err := TriadSize(cache, available)
	if err != nil {
		b.Fatal(err)
	}
	compareWithC(b, "GB/s", func() []float64 {
		rounds, _, _ := Triad(threads, cache, available)
		return rounds
	}, "triad", strconv.Itoa(threads), strconv.FormatInt(size, 10))
}
