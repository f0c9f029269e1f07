// Package counters reads a machine's health counters, without root. It does not interpret them: values are as the
// kernel keeps them, mostly totals since boot. Package checks compares consecutive readings.
package counters

import (
	"time"

	"hecate/internal/job"
)

// Probe names one data source of a Reading.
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
	// Boot is an id that changes when the machine restarts.
	Boot string `cbor:"Boot"`
	// Uptime gives the interval between two readings from the same boot.
	Uptime time.Duration `cbor:"Uptime"`
	// Clock is the machine's wall-clock time.
	Clock time.Time `cbor:"Clock"`
	// Probes maps each probe that ran to the reason why it failed, or to "" if it worked.
	Probes map[Probe]string `cbor:"Probes"`

	CPU        CPU                      `cbor:"CPU"`
	Stalls     Stalls                   `cbor:"Stalls"`
	Clocks     Clocks                   `cbor:"Clocks,omitzero"`
	NUMA       NUMA                     `cbor:"NUMA,omitzero"`
	Memory     Memory                   `cbor:"Memory"`
	Disks      []Disk                   `cbor:"Disks,omitempty"`
	Mounts     []Mount                  `cbor:"Mounts,omitempty"`
	Shares     []Share                  `cbor:"Shares,omitempty"`
	Targets    []TargetUsage            `cbor:"Targets,omitempty"`
	Interfaces []Interface              `cbor:"Interfaces,omitempty"`
	TCP        TCP                      `cbor:"TCP"`
	Ports      []Port                   `cbor:"Ports,omitempty"`
	Log        map[LogCategory]LogCount `cbor:"Log,omitempty"`
	// KillsAtLogout is the configuration file that makes logind kill this user's processes at logout, or is empty.
	KillsAtLogout string `cbor:"KillsAtLogout,omitempty"`
	// ServiceProgram is the path of the agent's binary. It is set if jobs survive a logout only when the agent runs as
	// a service.
	ServiceProgram string `cbor:"ServiceProgram,omitempty"`
	// StopsAtLogout is set if the agent runs under the user's systemd instance and lingering is off.
	StopsAtLogout bool  `cbor:"StopsAtLogout,omitempty"`
	Jobs          []Job `cbor:"Jobs,omitempty"`
}

// Lacks returns the reason why the reading has no data from a probe, or "" if it has.
func (r *Reading) Lacks(p Probe) string {
	reason, ran := r.Probes[p]
	if !ran {
		return "not supported by the node's OS or agent version"
	}
	return reason
}

// Job holds the counters of a running attempt.
type Job struct {
	Key job.Key `cbor:"Key"`
	// Busy is the number of threads that are running or waiting for a core.
	Busy int           `cbor:"Busy"`
	CPU  time.Duration `cbor:"CPU"`
	// IOBytes is the number of bytes that the attempt's processes have read and written, including their output.
	IOBytes uint64 `cbor:"Moved"`
}
