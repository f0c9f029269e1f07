package profile

import (
	"context"
	"strings"
	"time"

	"hecate/internal/capacity/stats"
	"hecate/internal/host/version"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/profile/internal/bench"
	"hecate/profile/internal/gpu"
	"hecate/profile/internal/host"
	"hecate/profile/internal/kernels"
)

// Options says how to take a profile.
type Options struct {
	NodeID string `cbor:"NodeID"`
	// Fast leaves out disk and network.
	Fast bool `cbor:"Fast"`
	// NPUTOPS is declared by the owner; zero means none.
	NPUTOPS float64 `cbor:"NPUTOPS"`
	// Dir is a directory on the disk that jobs use.
	Dir string `cbor:"Dir"`
	// NVML is a command that calls ServeNVML. If it is nil, NVIDIA cards are read through nvidia-smi.
	NVML []string `cbor:"NVML"`
}

const (
	// minCleanShare is the share of the cores that the compute benchmark must get for a profile to be clean.
	minCleanShare = 0.85
	// profileGPUWait is how long a profile waits for a GPU driver, counted from the start of the profile.
	profileGPUWait = 1800 * time.Millisecond
)

// Take profiles this machine. It takes under 2 s, or 0.7 s if Fast is set. If one benchmark fails, its figure is
// absent with the reason as its note, and the others still run.
func Take(ctx context.Context, options Options) Profile {
	deadline := time.Now().Add(profileGPUWait)
	p := Profile{NodeID: options.NodeID, TakenAt: time.Now().UTC().Truncate(time.Second), Fast: options.Fast}
	p.measureProcessor(host.UsableCPUs(host.Root))

	gpus := gpu.NewMonitor(options.NVML)
	defer gpus.Close()
	gpus.Poll(0, true) // start the read now, so that the driver initialises during the other benchmarks
	if options.Fast {
		skipped := absent("left out of a fast profile")
		p.DiskWrite, p.DiskRead, p.DiskFiles, p.LatencyMS, p.NetworkMBps = skipped, skipped, skipped, skipped, skipped
	} else {
		p.measureDisk(ctx, options.Dir)
		p.measureLoopback(ctx)
	}
	reading := gpus.Poll(max(time.Until(deadline), 100*time.Millisecond), false)
	p.Describe(detectHost(reading))
	p.NPUTOPS = absent("not declared, and cannot be detected")
	if options.NPUTOPS > 0 {
		p.NPUTOPS = Figure{Value: options.NPUTOPS, Source: Declared}
	}
	return p
}

func (p *Profile) measureProcessor(cpus host.CPUs) {
	p.Probe = bench.ProbeBaseline()
	p.GFLOPSScalar = Summarise(bench.Scalar(), "one thread")
	kernel := kernels.Widest()
	rounds, share := bench.Compute(kernel, cpus.Threads(), cpus.Capacity())
	p.GFLOPS = Summarise(rounds, kernel.Name+", "+text.Count(cpus.Threads(), "thread"))
	rounds, size, err := bench.Triad(cpus.Threads(), host.LastCache(host.Root), host.ReadMemory(host.Root).Available)
	p.MemoryGBps = figureOrAbsent(rounds, err, "triad over "+units.Bytes(size))

	switch {
	case version.Setting("-race") == "true":
		p.Caveat = "taken by a race build"
	case strings.Contains(version.Setting("-gcflags"), "-N"):
		p.Caveat = "taken by an unoptimised build"
	case share < minCleanShare:
		p.Caveat = underLoad + ": it got " + units.Percent(share) + " of the cores"
	}
}

// underLoad begins the Caveat of a profile that other work has slowed. Stored profiles have it too.
const underLoad = "taken under load"

// UnderLoad reports whether other work slowed the benchmarks, so that the score is too low.
func (p Profile) UnderLoad() bool { return strings.HasPrefix(p.Caveat, underLoad) }

// Tidy deletes the files that a killed Take has left in dir, its Options.Dir.
func Tidy(dir string) { bench.Tidy(dir) }

func (p *Profile) measureDisk(ctx context.Context, dir string) {
	disk, err := bench.OpenDisk(dir)
	if err != nil {
		skipped := absent(err.Error())
		p.DiskWrite, p.DiskRead, p.DiskFiles = skipped, skipped, skipped
		return
	}
	defer disk.Close()
	rounds, err := disk.Write(ctx)
	p.DiskWrite = figureOrAbsent(rounds, err, "sequential, synced")
	rounds, err = disk.Read(ctx)
	p.DiskRead = figureOrAbsent(rounds, err, "sequential, uncached")
	rounds, err = disk.SmallFiles(ctx)
	p.DiskFiles = figureOrAbsent(rounds, err, "create, stat and unlink")
}

func (p *Profile) measureLoopback(ctx context.Context) {
	latency, bandwidth, err := bench.Loopback(ctx)
	p.LatencyMS = figureOrAbsent(latency, err, "loopback")
	p.NetworkMBps = figureOrAbsent(bandwidth, err, "loopback")
}

// Describe replaces the profile's detected facts with those of h, and keeps the measured figures.
func (p *Profile) Describe(h Host) {
	p.Host = h
	p.RAMGB = absent("not reported by the operating system")
	if h.RAM > 0 {
		p.RAMGB = Figure{Value: units.Gigabytes(h.RAM), Source: Detected}
	}
	p.GPUName = gpu.Names(h.GPUs)
	p.VRAMGB = absent("no GPU found")
	if h.GPUError != "" {
		p.VRAMGB = absent(h.GPUError)
	}
	for _, card := range h.GPUs {
		if size := units.Gigabytes(card.Total); !card.Unified && size > p.VRAMGB.Value {
			p.VRAMGB = Figure{Value: size, Source: Detected}
		} else if card.Unified && !p.VRAMGB.Known() {
			p.VRAMGB = absent("unified memory, counted as RAM")
		}
	}
}

// Summarise turns the rounds of a benchmark into a measured figure.
func Summarise(rounds []float64, note string) Figure {
	median := stats.Quantile(rounds, 0.5)
	if median <= 0 {
		return absent("no round of the benchmark finished")
	}
	spread := (stats.Quantile(rounds, 0.75) - stats.Quantile(rounds, 0.25)) / median
	return Figure{Value: median, Source: Measured, Spread: spread, Note: note}
}

// figureOrAbsent summarises the rounds of a benchmark that may have failed.
func figureOrAbsent(rounds []float64, err error, note string) Figure {
	if err != nil {
		return absent(err.Error())
	}
	return Summarise(rounds, note)
}

// ServeNVML runs the child process that calls NVIDIA's library. The library may hang or exit, so it is kept out of
// the main process. The child answers on stdout until stdin closes.
func ServeNVML() error { return gpu.ServeNVML() }
