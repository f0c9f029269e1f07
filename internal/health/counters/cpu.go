package counters

import (
	"errors"
	"slices"
	"time"
)

// CPU is the time that all cores have spent on each thing, in seconds.
type CPU struct {
	Cores int `cbor:"Cores"`
	// System includes interrupts.
	User   float64 `cbor:"User"`
	System float64 `cbor:"System"`
	Idle   float64 `cbor:"Idle"`
	IOWait float64 `cbor:"IOWait"`
	Steal  float64 `cbor:"Steal"`
	// Runnable counts the threads that are on a core or waiting for one, but for the reader.
	Runnable int    `cbor:"Runnable"`
	Forks    uint64 `cbor:"Forks"`
}

// Total adds up the times.
func (c CPU) Total() float64 { return c.User + c.System + c.Idle + c.IOWait + c.Steal }

func (r *Reader) readCPU(into *Reading) error {
	proc, err := r.proc()
	if err != nil {
		return err
	}
	stat, err := proc.Stat()
	t := stat.CPUTotal
	into.CPU = CPU{
		Cores: len(stat.CPU), User: t.User + t.Nice, System: t.System + t.IRQ + t.SoftIRQ, Idle: t.Idle, IOWait: t.Iowait, Steal: t.Steal,
		Runnable: max(0, int(stat.ProcessesRunning)-1), Forks: stat.ProcessCreated,
	}
	return err
}

// Stalls is the time in which some task has waited for each resource.
type Stalls struct {
	CPU    time.Duration `cbor:"CPU"`
	Memory time.Duration `cbor:"Memory"`
	IO     time.Duration `cbor:"IO"`
}

func (r *Reader) readStalls(into *Reading) error {
	proc, err := r.proc()
	if err != nil {
		return err
	}
	for resource, total := range map[string]*time.Duration{"cpu": &into.Stalls.CPU, "memory": &into.Stalls.Memory, "io": &into.Stalls.IO} {
		stats, err := proc.PSIStatsForResource(resource)
		if err != nil || stats.Some == nil {
			return errors.New("its kernel keeps no pressure figures (psi=1)")
		}
		*total = time.Duration(stats.Some.Total) * time.Microsecond
	}
	return nil
}

// Clocks is how a few cores, spread over the machine, are clocked.
type Clocks struct {
	// Throttles counts the times that the worst of them was slowed for heat.
	Throttles uint64 `cbor:"Throttles"`
	// MHz is the fastest now, and MaxMHz the most that it can do. Both are zero if unknown.
	MHz    uint64 `cbor:"MHz"`
	MaxMHz uint64 `cbor:"MaxMHz"`
}

// coresRead keeps a reading cheap on a large machine.
const coresRead = 8

func (r *Reader) readClocks(into *Reading) error {
	cores, c, found := r.glob("sys/devices/system/cpu/cpu[0-9]*"), &into.Clocks, false
	for group := range slices.Chunk(cores, max(1, (len(cores)+coresRead-1)/coresRead)) {
		thermal, frequency := group[0]+"/thermal_throttle/", group[0]+"/cpufreq/"
		if r.text(thermal+"core_throttle_count") != "" {
			c.Throttles, found = max(c.Throttles, r.number(thermal+"core_throttle_count")+r.number(thermal+"package_throttle_count")), true
		}
		if now := r.number(frequency+"scaling_cur_freq") / 1000; now > c.MHz {
			c.MHz, c.MaxMHz, found = now, r.number(frequency+"cpuinfo_max_freq")/1000, true
		}
	}
	if !found {
		return errors.New("its processor shows no clock or heat figures")
	}
	return nil
}

// NUMA counts the pages that were allocated on the asking core's own node, and on another.
type NUMA struct {
	Local  uint64 `cbor:"Local"`
	Remote uint64 `cbor:"Remote"`
}

func (r *Reader) readNUMA(into *Reading) error {
	files := r.glob("sys/devices/system/node/node[0-9]*/numastat")
	if len(files) < 2 {
		return errors.New("it has one NUMA node")
	}
	for _, file := range files {
		local, localErr := r.keyed(file, "local_node")
		remote, remoteErr := r.keyed(file, "other_node")
		if err := errors.Join(localErr, remoteErr); err != nil {
			return err
		}
		into.NUMA = NUMA{into.NUMA.Local + local, into.NUMA.Remote + remote}
	}
	return nil
}
