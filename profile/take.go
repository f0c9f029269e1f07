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
)

// Options says how to take a profile.
type Options struct {
	NodeID string `cbor:"NodeID"`
	// Fast leaves out disk and network.
	Fast bool `cbor:"Fast"`
	// NPUTOPS is declared by the owner; zero means none.
	NPUTOPS float64 `cbor:"NPUTOPS"`
	// Dir is on the disk that jobs use.
	Dir string `cbor:"Dir"`
	// NVML is a command that calls ServeNVML. Without one, nvidia-smi is read.
	NVML []string `cbor:"NVML"`
}

const (
	// minShare is how much of the cores a benchmark must have had to count as clean.
	minShare = 0.85
	// gpuPatience is how long a profile waits for a driver, counted from its start.
	gpuPatience = 1800 * time.Millisecond
)

// Take profiles this machine: in under 2 s, or 0.7 s if Fast. A part that fails
// is absent, with the reason, and spares the rest.
func Take(ctx context.Context, options Options) Profile {
	deadline := time.Now().Add(gpuPatience)
	p := Profile{NodeID: options.NodeID, TakenAt: time.Now().UTC().Truncate(time.Second), Fast: options.Fast}
	p.measureProcessor(host.UsableCPUs(host.Root))

	gpus := gpu.NewMonitor(options.NVML)
	defer gpus.Close()
	gpus.Poll(0, true) // the driver wakes up while the disk is measured
	if options.Fast {
		skipped := absent("left out of a fast profile")
		p.DiskWrite, p.DiskRead, p.DiskFiles, p.LatencyMS, p.NetworkMBps = skipped, skipped, skipped, skipped, skipped
	} else {
		p.measureDisk(ctx, options.Dir)
		p.measureLoopback(ctx)
	}
	reading := gpus.Poll(max(time.Until(deadline), 100*time.Millisecond), false)
	p.Describe(detect(reading))
	if p.NPUTOPS = absent("only ever declared"); options.NPUTOPS > 0 {
		p.NPUTOPS = Figure{Value: options.NPUTOPS, Source: Declared}
	}
	return p
}

func (p *Profile) measureProcessor(cpus host.CPUs) {
	p.Probe = bench.ProbeBaseline()
	p.GFLOPSScalar = figure(bench.Scalar(), nil, "one thread")
	kernel := bench.Widest()
	rounds, share := bench.Compute(kernel, cpus.Threads(), cpus.Capacity())
	p.GFLOPS = figure(rounds, nil, kernel.Name+", "+text.Count(cpus.Threads(), "thread"))
	rounds, size, err := bench.Triad(cpus.Threads(), host.LastCache(host.Root), host.ReadMemory(host.Root).Available)
	p.MemoryGBps = figure(rounds, err, "triad over "+units.Bytes(size))

	switch flags := version.Setting("-gcflags"); {
	case version.Setting("-race") == "true":
		p.Caveat = "taken by a race build"
	case strings.Contains(flags, "-N"):
		p.Caveat = "taken by an unoptimised build"
	case share < minShare:
		p.Caveat = "taken under load: it got " + units.Percent(share) + " of the cores"
	}
}

func (p *Profile) measureDisk(ctx context.Context, dir string) {
	disk, err := bench.OpenDisk(dir)
	if err != nil {
		skipped := absent(err.Error())
		p.DiskWrite, p.DiskRead, p.DiskFiles = skipped, skipped, skipped
		return
	}
	defer disk.Close()
	rounds, err := disk.Write(ctx)
	p.DiskWrite = figure(rounds, err, "sequential, synced")
	rounds, err = disk.Read(ctx)
	p.DiskRead = figure(rounds, err, "sequential, uncached")
	rounds, err = disk.SmallFiles(ctx)
	p.DiskFiles = figure(rounds, err, "create, stat and unlink")
}

func (p *Profile) measureLoopback(ctx context.Context) {
	latency, bandwidth, err := bench.Loopback(ctx)
	p.LatencyMS, p.NetworkMBps = figure(latency, err, "loopback"), figure(bandwidth, err, "loopback")
}

// Describe replaces what was detected, which may be newer than what was measured.
func (p *Profile) Describe(h Host) {
	p.Host, p.RAMGB = h, absent("the system did not say")
	if h.RAM > 0 {
		p.RAMGB = Figure{Value: units.Gigabytes(h.RAM), Source: Detected}
	}
	p.GPUName, p.VRAMGB = gpu.Names(h.GPUs), absent("no GPU found")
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
func Summarise(rounds []float64, note string) Figure { return figure(rounds, nil, note) }

func figure(rounds []float64, err error, note string) Figure {
	if err != nil {
		return absent(err.Error())
	}
	median := stats.Quantile(rounds, 0.5)
	if median <= 0 {
		return absent("no round of the benchmark finished")
	}
	spread := (stats.Quantile(rounds, 0.75) - stats.Quantile(rounds, 0.25)) / median
	return Figure{Value: median, Source: Measured, Spread: spread, Note: note}
}

// ServeNVML makes this process the child that calls NVIDIA's library, which may
// hang or exit. It answers on stdout until stdin closes.
func ServeNVML() error { return gpu.ServeNVML() }
