// Package profile measures a machine's hardware, speed and current load. Every figure records its source. A figure
// that could not be measured is absent, never zero.
package profile

import (
	"time"

	"hecate/tiering"
)

// Source says where a figure came from.
type Source string

// The sources. Measured and Detected figures come from the machine itself, and Declared ones from the user.
const (
	Measured Source = "measured"
	Detected Source = "detected"
	Declared Source = "declared"
	Absent   Source = "absent"
)

// Figure is one number of a profile. The zero Figure is absent.
type Figure struct {
	Value  float64 `cbor:"Value"`
	Source Source  `cbor:"Source"`
	// Spread is the interquartile range of a benchmark's rounds, as a fraction of Value.
	Spread float64 `cbor:"Spread,omitempty"`
	// Note says how the figure was taken, or why it is absent.
	Note string `cbor:"Note,omitempty"`
}

// Known reports whether the figure has a value.
func (f Figure) Known() bool { return f.Source != "" && f.Source != Absent }

func absent(why string) Figure { return Figure{Source: Absent, Note: why} }

// Profile describes a machine and its speed at one time.
type Profile struct {
	NodeID  string    `cbor:"NodeID"`
	TakenAt time.Time `cbor:"TakenAt"`
	Host    Host      `cbor:"Host"`
	// Caveat says why the figures may be too low. A profile without a caveat is called clean.
	Caveat string `cbor:"Caveat"`
	// Fast is set if disk and network were left out.
	Fast bool `cbor:"Fast"`

	GFLOPS       Figure `cbor:"GFLOPS"`       // fp64 fused multiply-add, all usable cores
	GFLOPSScalar Figure `cbor:"GFLOPSScalar"` // one thread, no vectors
	MemoryGBps   Figure `cbor:"MemoryGBps"`   // triad, all usable cores, in 10^9 bytes a second
	RAMGB        Figure `cbor:"RAMGB"`
	GPUName      string `cbor:"GPUName"` // with the count, as in "2x RTX 3080"
	VRAMGB       Figure `cbor:"VRAMGB"`  // the largest card
	NPUTOPS      Figure `cbor:"NPUTOPS"`
	DiskWrite    Figure `cbor:"DiskWrite"`   // 10^6 bytes a second, synced
	DiskRead     Figure `cbor:"DiskRead"`    // 10^6 bytes a second, uncached
	DiskFiles    Figure `cbor:"DiskFiles"`   // small files created, examined and deleted a second
	LatencyMS    Figure `cbor:"LatencyMS"`   // round trip
	NetworkMBps  Figure `cbor:"NetworkMBps"` // 10^6 bytes a second

	// Probe is how long one unit of the contention probe took.
	Probe time.Duration `cbor:"Probe"`
}

// Inputs returns the figures from which the profile's score is computed.
func (p Profile) Inputs() tiering.Inputs {
	return tiering.Inputs{
		GFLOPS: p.GFLOPS.Value, MemoryGBps: p.MemoryGBps.Value, VRAMGB: p.VRAMGB.Value,
		RAMGB: p.RAMGB.Value, NPUTOPS: p.NPUTOPS.Value, LatencyMS: p.LatencyMS.Value,
	}
}

// field pairs a figure with its name in JSON.
type field struct {
	name   string
	figure *Figure
}

func (p *Profile) fields() []field {
	return []field{
		{"cpu_gflops", &p.GFLOPS},
		{"cpu_gflops_scalar", &p.GFLOPSScalar},
		{"memory_bandwidth_gbps", &p.MemoryGBps},
		{"ram_gb", &p.RAMGB},
		{"gpu_vram_gb", &p.VRAMGB},
		{"npu_tops", &p.NPUTOPS},
		{"disk_write_mbps", &p.DiskWrite},
		{"disk_read_mbps", &p.DiskRead},
		{"disk_files_per_s", &p.DiskFiles},
		{"network_latency_ms", &p.LatencyMS},
		{"network_bandwidth_mbps", &p.NetworkMBps},
	}
}
