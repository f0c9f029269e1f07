package profile

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/host/proc"
)

// Process is one of the processes that use the most CPU on a machine.
type Process struct {
	PID  int    `cbor:"PID"`
	Name string `cbor:"Name"`
	// Cores is the CPU use since the previous scan, in cores. Memory is the RSS in bytes.
	Cores  float64 `cbor:"Cores"`
	Memory int64   `cbor:"Memory"`
	// Own is set for hecate's jobs and their keepers.
	Own bool `cbor:"Own,omitempty"`
}

const (
	heaviestListed = 8
	// staleScan is the age after which the previous scan is too old to compute CPU use from.
	staleScan = 20 * time.Second
)

// processMeter finds the heaviest processes. A scan of all processes is expensive, so the meter scans only on
// request, and under load just often enough to name the cause.
type processMeter struct {
	cpu       map[int]time.Duration // total CPU time at the last scan, by pid
	scannedAt time.Time
	loadedFor int // consecutive samples with foreign load
	last      []Process
}

// heaviest returns the latest list of processes, after a new scan if one is due. requested is set if a client wants
// the list, and loaded if the machine has foreign load.
func (m *processMeter) heaviest(own map[int]bool, requested, loaded bool) []Process {
	if loaded {
		m.loadedFor++
	} else {
		m.loadedFor = 0
	}
	dueForRequest := requested && (m.last == nil || time.Since(m.scannedAt) > 3*time.Second)
	dueForLoad := loaded && (m.loadedFor <= samplesToFlip || m.loadedFor%5 == 0)
	switch {
	case dueForRequest, dueForLoad:
		m.scan(own)
	case !loaded && !requested:
		m.cpu, m.last = nil, nil
	}
	return m.last
}

func (m *processMeter) scan(own map[int]bool) {
	before, elapsed := m.cpu, time.Since(m.scannedAt)
	m.cpu = map[int]time.Duration{}
	m.scannedAt = time.Now()
	m.last = nil
	var all []Process
	for _, p := range proc.All() {
		m.cpu[p.PID] = p.CPU
		cores := max(0, p.CPU-before[p.PID]).Seconds() / elapsed.Seconds()
		all = append(all, Process{PID: p.PID, Name: p.Name, Cores: cores, Memory: p.RSS, Own: own[p.PID]})
	}
	if before == nil || elapsed > staleScan {
		return
	}
	slices.SortFunc(all, func(a, b Process) int {
		return cmp.Or(cmp.Compare(b.Cores, a.Cores), cmp.Compare(b.Memory, a.Memory), cmp.Compare(a.PID, b.PID))
	})
	m.last = slices.Clone(all[:min(len(all), heaviestListed)])
}
