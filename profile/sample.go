package profile

import (
	"time"

	"hecate/profile/internal/bench"
	"hecate/profile/internal/gpu"
	"hecate/profile/internal/host"
)

// Sample is a machine's load since the sample before. Loads are fractions of 1,
// and nil where they could not be measured.
type Sample struct {
	// CPU is the use of the usable cores; Foreign is the part that hecate did not cause.
	CPU     *float64 `cbor:"CPU"`
	Foreign *float64 `cbor:"Foreign"`
	Memory  *float64 `cbor:"Memory"`
	// Contention is 1 - speed now / speed when profiled, of a short arithmetic load.
	Contention *float64 `cbor:"Contention"`
	// MemoryAvailable is in bytes, and means nothing if Memory is nil.
	MemoryAvailable int64     `cbor:"MemoryAvailable"`
	Pressure        *Pressure `cbor:"Pressure,omitempty"`
	GPUs            []GPU     `cbor:"GPUs,omitempty"`
	// Heaviest lists the busiest processes. It is filled only when asked for or under foreign load.
	Heaviest []Process `cbor:"Heaviest,omitempty"`
	// OwnWork is set if hecate ran anything since the sample before.
	OwnWork bool `cbor:"OwnWork"`
}

// Pressure is the share of the last ten seconds in which some task stalled on each resource.
type Pressure = host.Pressure

// Effective returns the largest of CPU use, memory use and contention: one bad signal is enough.
func (s Sample) Effective() *float64 {
	var worst *float64
	for _, signal := range []*float64{s.CPU, s.Memory, s.Contention} {
		if signal != nil && (worst == nil || *signal > *worst) {
			worst = signal
		}
	}
	return worst
}

// Own is the load that hecate itself puts on the machine.
type Own struct {
	// CPU is a running total, over past and present work.
	CPU time.Duration
	// Active is set if any of it ran since the sample before.
	Active bool
	PIDs   map[int]bool
	// Cards holds the UUIDs of the GPUs that are assigned to its jobs.
	Cards map[string]bool
}

// Sampler takes samples. It is not safe for concurrent use.
type Sampler struct {
	cpu       *host.CPUMeter
	gpus      *gpu.Monitor
	reading   gpu.Reading
	users     gpu.Users
	processes processMeter
	own       Own
}

const (
	// gpuWait is how long a sample waits for a driver before it goes without.
	gpuWait = 500 * time.Millisecond
	// suspect is the foreign load or contention from which it is worth looking closer.
	suspect = 0.3
)

// NewSampler returns a Sampler. nvml is as in Options.
func NewSampler(nvml []string) *Sampler {
	s := &Sampler{cpu: host.NewCPUMeter(host.UsableCPUs(host.Root)), gpus: gpu.NewMonitor(nvml)}
	s.reading = s.gpus.Poll(gpuPatience, true)
	return s
}

// Close ends the Sampler's child process, if it has one.
func (s *Sampler) Close() { s.gpus.Close() }

// Host looks up what the machine is now.
func (s *Sampler) Host() Host { return detect(s.reading) }

// Sample measures the load. probe is the baseline's Profile.Probe, or zero if
// there is none yet. With detail, the heaviest processes are always listed.
func (s *Sampler) Sample(own Own, probe time.Duration, detail bool) Sample {
	sample := Sample{OwnWork: own.Active, Pressure: host.ReadPressure(host.Root)}
	busy := 0.0
	if used, capacity, ok := s.cpu.Read(); ok {
		busy = fraction(used, capacity)
		sample.CPU, sample.Foreign = &busy, new(fraction(used-max(0, own.CPU-s.own.CPU), capacity))
	}
	if memory := host.ReadMemory(host.Root); memory.Total > 0 {
		sample.Memory = new(fraction(memory.Total-memory.Available, memory.Total))
		sample.MemoryAvailable = memory.Available
	}
	if probe > 0 {
		sample.Contention = new(contention(probe, busy > suspect))
	}
	s.reading = s.gpus.Poll(gpuWait, len(own.Cards) != len(s.own.Cards))
	sample.GPUs = s.users.Attribute(s.reading.Cards, own.PIDs, own.Cards)
	loaded := above(sample.Foreign, suspect) || !own.Active && above(sample.Contention, suspect)
	sample.Heaviest = s.processes.heaviest(own.PIDs, detail, loaded)
	s.own = own
	return sample
}

// contention uses a brief probe on a quiet machine, where its cost matters. But a
// scheduler lets a brief one jump the queue, and a core that has just woken is
// slow, so anything but a quiet answer takes a probe of many time slices.
func contention(baseline time.Duration, busy bool) float64 {
	slowdown := func(length time.Duration) float64 { return 1 - fraction(baseline, bench.Probe(length)) }
	if !busy {
		if brief := slowdown(time.Millisecond); brief < suspect {
			return brief
		}
	}
	return slowdown(40 * time.Millisecond)
}

func fraction[T int64 | time.Duration](part, whole T) float64 {
	return min(1, max(0, float64(part)/float64(max(whole, 1))))
}

func above(signal *float64, limit float64) bool { return signal != nil && *signal > limit }
