// Package vitals reads the counters that say how a machine is doing, without root.
// It judges nothing: a counter is as the kernel keeps it, mostly a total since boot.
package vitals

import (
	"time"

	"hecate/internal/job"
)

// Probe names one source of a Reading.
type Probe string

// The probes.
const (
	CPUProbe        Probe = "cpu"
	StallProbe      Probe = "stalls"
	ClockProbe      Probe = "clocks"
	NUMAProbe       Probe = "numa"
	SwapProbe       Probe = "swap"
	OOMProbe        Probe = "oom"
	ECCProbe        Probe = "ecc"
	DiskProbe       Probe = "disks"
	MountProbe      Probe = "mounts"
	ShareProbe      Probe = "shares"
	TargetProbe     Probe = "targets"
	InterfaceProbe  Probe = "interfaces"
	TCPProbe        Probe = "tcp"
	InfiniBandProbe Probe = "infiniband"
	LogProbe        Probe = "log"
	LogindProbe     Probe = "logind"
	JobProbe        Probe = "jobs"
)

// Reading is a machine's counters at one moment.
type Reading struct {
	// Boot changes when the machine restarts. Uptime times what happens between two readings of one boot.
	Boot   string
	Uptime time.Duration
	// Clock is the time of day, as that machine has it.
	Clock time.Time
	// Probes has "" for each probe that worked, and otherwise why it did not.
	Probes map[Probe]string

	CPU        CPU
	Stalls     Stalls
	Clocks     Clocks `cbor:",omitzero"`
	NUMA       NUMA   `cbor:",omitzero"`
	Memory     Memory
	Disks      []Disk      `cbor:",omitempty"`
	Mounts     []Mount     `cbor:",omitempty"`
	Shares     []Share     `cbor:",omitempty"`
	Targets    []Target    `cbor:",omitempty"`
	Interfaces []Interface `cbor:",omitempty"`
	TCP        TCP
	Ports      []Port             `cbor:",omitempty"`
	Log        map[Trouble]Logged `cbor:",omitempty"`
	// KillsAtLogout names the file that has logind kill this user's processes at logout, or is empty.
	KillsAtLogout string `cbor:",omitempty"`
	// ServiceProgram is the agent's program, if its jobs are spared only when it runs as a service.
	ServiceProgram string `cbor:",omitempty"`
	// StopsAtLogout is set if the agent belongs to the user's systemd, and the user does not linger.
	StopsAtLogout bool  `cbor:",omitempty"`
	Jobs          []Job `cbor:",omitempty"`
}

// Lacks says why a probe's part of the reading means nothing, or returns "".
func (r *Reading) Lacks(p Probe) string {
	why, tried := r.Probes[p]
	if !tried {
		return "its system or its agent does not tell"
	}
	return why
}

// Job is what a running attempt has done so far.
type Job struct {
	Key job.Key
	// Busy counts its threads that are on a core or waiting for one.
	Busy int
	CPU  time.Duration
	// Moved is the bytes that its processes have read and written, its output included.
	Moved uint64
}
