// Package counters reads the counters that say how a machine is doing, without root.
// It judges nothing: a counter is as the kernel keeps it, mostly a total since boot.
package counters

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
	Boot   string        `cbor:"Boot"`
	Uptime time.Duration `cbor:"Uptime"`
	// Clock is the time of day, as that machine has it.
	Clock time.Time `cbor:"Clock"`
	// Probes has "" for each probe that worked, and otherwise why it did not.
	Probes map[Probe]string `cbor:"Probes"`

	CPU        CPU                `cbor:"CPU"`
	Stalls     Stalls             `cbor:"Stalls"`
	Clocks     Clocks             `cbor:"Clocks,omitzero"`
	NUMA       NUMA               `cbor:"NUMA,omitzero"`
	Memory     Memory             `cbor:"Memory"`
	Disks      []Disk             `cbor:"Disks,omitempty"`
	Mounts     []Mount            `cbor:"Mounts,omitempty"`
	Shares     []Share            `cbor:"Shares,omitempty"`
	Targets    []Target           `cbor:"Targets,omitempty"`
	Interfaces []Interface        `cbor:"Interfaces,omitempty"`
	TCP        TCP                `cbor:"TCP"`
	Ports      []Port             `cbor:"Ports,omitempty"`
	Log        map[Trouble]Logged `cbor:"Log,omitempty"`
	// KillsAtLogout names the file that has logind kill this user's processes at logout, or is empty.
	KillsAtLogout string `cbor:"KillsAtLogout,omitempty"`
	// ServiceProgram is the agent's program, if its jobs are spared only when it runs as a service.
	ServiceProgram string `cbor:"ServiceProgram,omitempty"`
	// StopsAtLogout is set if the agent belongs to the user's systemd, and the user does not linger.
	StopsAtLogout bool  `cbor:"StopsAtLogout,omitempty"`
	Jobs          []Job `cbor:"Jobs,omitempty"`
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
	Key job.Key `cbor:"Key"`
	// Busy counts its threads that are on a core or waiting for one.
	Busy int           `cbor:"Busy"`
	CPU  time.Duration `cbor:"CPU"`
	// Moved is the bytes that its processes have read and written, its output included.
	Moved uint64 `cbor:"Moved"`
}
