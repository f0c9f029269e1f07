package profile

import (
	"time"

	"hecate/profile/internal/bench"
	"hecate/profile/internal/gpu"
	"hecate/profile/internal/host"
)

// Sample is a machine's load since the previous sample. Loads are fractions of 1, and are nil if they could not be
// measured.
type Sample struct {
	// CPU is the use of the usable cores; Foreign is the part that hecate did not cause.
	CPU     *float64 `cbor:"CPU"`
	Foreign *float64 `cbor:"Foreign"`
	Memory  *float64 `cbor:"Memory"`
	// Contention is 1 - (speed now / speed when profiled), for a short arithmetic loop.
	Contention *float64 `cbor:"Contention"`
	// MemoryAvailable is in bytes. It is valid only if Memory is not nil.
	MemoryAvailable int64     `cbor:"MemoryAvailable"`
	Pressure        *Pressure `cbor:"Pressure,omitempty"`
	GPUs            []GPU     `cbor:"GPUs,omitempty"`
	// Heaviest lists the busiest processes. It is filled only when asked for or under foreign load.
	Heaviest []Process `cbor:"Heaviest,omitempty"`
	// OwnWork is set if hecate ran any job since the previous sample.
	OwnWork bool `cbor:"OwnWork"`
}

// Pressure is the share of the last ten seconds in which some task stalled on each resource.
type Pressure = host.Pressure

// Effective returns the largest of CPU use, memory use and contention, or nil if none is known.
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
	// CPU is the total CPU time of all work so far, finished or running.
	CPU time.Duration
	// Active is set if any work ran since the previous sample.
	Active bool
	PIDs   map[int]bool
	// Cards holds the UUIDs of the GPUs that are assigned to hecate's jobs.
	Cards map[string]bool
}

// Sampler takes samples. It is not safe for concurrent use.
type Sampler struct {
	cpu       *host.CPUMeter
	gpus      *gpu.Monitor
	reading   gpu.Reading
	users     gpu.Users
	processes processMeter
	own       Own // as of the previous sample
}

const (
	// sampleGPUWait is how long a sample waits for a GPU driver before it uses the previous reading.
	sampleGPUWait = 500 * time.Millisecond
	// loadThreshold is the load or contention above which the sampler runs a longer probe and scans processes.
	loadThreshold = 0.3
)

// NewSampler returns a Sampler. nvml is a command that calls ServeNVML, or nil to use nvidia-smi.
func NewSampler(nvml []string) *Sampler {
	s := &Sampler{cpu: host.NewCPUMeter(host.UsableCPUs(host.Root)), gpus: gpu.NewMonitor(nvml)}
	s.reading = s.gpus.Poll(profileGPUWait, true)
	return s
}

// Close ends the Sampler's child process, if it has one.
func (s *Sampler) Close() { s.gpus.Close() }

// Host returns the machine's current description, with the GPUs of the latest reading.
func (s *Sampler) Host() Host { return detectHost(s.reading) }

// Sample measures the load. probe is the baseline's Profile.Probe, or zero if
// there is none yet. With detail, the heaviest processes are always listed.
func (s *Sampler) Sample(own Own, probe time.Duration, detail bool) Sample {
	sample := Sample{OwnWork: own.Active, Pressure: host.ReadPressure(host.Root)}
	busy := 0.0
	if used, capacity, ok := s.cpu.Read(); ok {
		busy = fraction(used, capacity)
		ownUsed := max(0, own.CPU-s.own.CPU)
		sample.CPU = &busy
		sample.Foreign = new(fraction(used-ownUsed, capacity))
	}
	if memory := host.ReadMemory(host.Root); memory.Total > 0 {
		sample.Memory = new(fraction(memory.Total-memory.Available, memory.Total))
		sample.MemoryAvailable = memory.Available
	}
	if probe > 0 {
		sample.Contention = new(contention(probe, busy > loadThreshold))
	}
	cardsChanged := len(own.Cards) != len(s.own.Cards)
	s.reading = s.gpus.Poll(sampleGPUWait, cardsChanged)
	sample.GPUs = s.users.Attribute(s.reading.Cards, own.PIDs, own.Cards)
	loaded := above(sample.Foreign, loadThreshold) || !own.Active && above(sample.Contention, loadThreshold)
	sample.Heaviest = s.processes.heaviest(own.PIDs, detail, loaded)
	s.own = own
	return sample
}

// contention measures how much slower the probe runs than its baseline. On a quiet machine it tries a cheap 1 ms
// probe first. That probe is unreliable: the kernel lets a short task run ahead of others, and a core that has just
// woken is slow. So a busy machine, or a high first result, gets a probe that lasts many time slices.
func contention(baseline time.Duration, busy bool) float64 {
	slowdown := func(length time.Duration) float64 { return 1 - fraction(baseline, bench.Probe(length)) }
	if !busy {
		if brief := slowdown(time.Millisecond); brief < loadThreshold {
			return brief
		}
	}
	return slowdown(40 * time.Millisecond)
}

// fraction returns part/whole, clamped to the range from 0 to 1.
func fraction[T int64 | time.Duration](part, whole T) float64 {
	return min(1, max(0, float64(part)/float64(max(whole, 1))))
}

func above(signal *float64, limit float64) bool { return signal != nil && *signal > limit }
