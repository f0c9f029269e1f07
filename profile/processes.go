package profile

import (
	"cmp"
	"slices"
	"time"

	"hecate/internal/host/proc"
)

// Process is one of a machine's heaviest processes.
type Process struct {
	PID  int    `cbor:"PID"`
	Name string `cbor:"Name"`
	// Cores is how many cores it kept busy; Memory is its RSS in bytes.
	Cores  float64 `cbor:"Cores"`
	Memory int64   `cbor:"Memory"`
	// Own is set for hecate's jobs and their keepers.
	Own bool `cbor:"Own,omitempty"`
}

const (
	heaviestListed = 8
	// staleScan is the age past which an earlier scan says nothing about the present.
	staleScan = 20 * time.Second
)

// processMeter finds the heaviest processes. Scanning them all is costly, so it
// does that only on demand, and under load just enough to name the cause.
type processMeter struct {
	cpu       map[int]time.Duration
	scannedAt time.Time
	loadedFor int // samples in a row
	last      []Process
}

func (m *processMeter) heaviest(own map[int]bool, wanted, loaded bool) []Process {
	if m.loadedFor++; !loaded {
		m.loadedFor = 0
	}
	switch {
	case wanted && (m.last == nil || time.Since(m.scannedAt) > 3*time.Second), loaded && (m.loadedFor <= 3 || m.loadedFor%5 == 0):
		m.scan(own)
	case !loaded && !wanted:
		m.cpu, m.last = nil, nil
	}
	return m.last
}

func (m *processMeter) scan(own map[int]bool) {
	before, elapsed := m.cpu, time.Since(m.scannedAt)
	m.cpu, m.scannedAt, m.last = map[int]time.Duration{}, time.Now(), nil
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
