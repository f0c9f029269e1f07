package counters

import (
	"errors"
	"time"
)

// CPU holds the scheduler's counters. Times are in seconds, summed over all cores.
type CPU struct {
	Cores int     `cbor:"Cores"`
	User  float64 `cbor:"User"`
	// System includes interrupts.
	System float64 `cbor:"System"`
	Idle   float64 `cbor:"Idle"`
	IOWait float64 `cbor:"IOWait"`
	Steal  float64 `cbor:"Steal"`
	// Runnable is the number of threads that are running or waiting for a core, excluding the Reader's own.
	Runnable int    `cbor:"Runnable"`
	Forks    uint64 `cbor:"Forks"`
}

// Total returns the sum of the times.
func (c CPU) Total() float64 { return c.User + c.System + c.Idle + c.IOWait + c.Steal }

func (r *Reader) readCPU(into *Reading) error {
	root, err := r.procFS()
	if err != nil {
		return err
	}
	stat, err := root.Stat()
	if err != nil {
		return err
	}
	total := stat.CPUTotal
	into.CPU = CPU{
		Cores:    len(stat.CPU),
		User:     total.User + total.Nice,
		System:   total.System + total.IRQ + total.SoftIRQ,
		Idle:     total.Idle,
		IOWait:   total.Iowait,
		Steal:    total.Steal,
		Runnable: max(0, int(stat.ProcessesRunning)-1),
		Forks:    stat.ProcessCreated,
	}
	return nil
}

// Stalls holds pressure stall information (PSI): the total time in which at least one thread waited for a resource.
type Stalls struct {
	CPU    time.Duration `cbor:"CPU"`
	Memory time.Duration `cbor:"Memory"`
	IO     time.Duration `cbor:"IO"`
}

func (r *Reader) readStalls(into *Reading) error {
	root, err := r.procFS()
	if err != nil {
		return err
	}
	totals := map[string]*time.Duration{"cpu": &into.Stalls.CPU, "memory": &into.Stalls.Memory, "io": &into.Stalls.IO}
	for resource, total := range totals {
		psi, err := root.PSIStatsForResource(resource)
		if err != nil || psi.Some == nil {
			return errors.New("the kernel has no pressure stall information; boot it with psi=1")
		}
		*total = time.Duration(psi.Some.Total) * time.Microsecond
	}
	return nil
}

// Clocks holds frequency and throttling data from a few cores spread over the machine.
type Clocks struct {
	// Throttles is the highest count of thermal throttle events among those cores.
	Throttles uint64 `cbor:"Throttles"`
	// MHz is the current frequency of the fastest core, and MaxMHz is that core's maximum. Both are zero if unknown.
	MHz    uint64 `cbor:"MHz"`
	MaxMHz uint64 `cbor:"MaxMHz"`
}

// maxCoresRead keeps a reading cheap on a large machine.
const maxCoresRead = 8

func (r *Reader) readClocks(into *Reading) error {
	cores := r.glob("sys/devices/system/cpu/cpu[0-9]*")
	stride := (len(cores) + maxCoresRead - 1) / maxCoresRead
	clocks := &into.Clocks
	found := false
	for i := 0; i < len(cores); i += stride {
		thermal, frequency := cores[i]+"/thermal_throttle/", cores[i]+"/cpufreq/"
		if r.readText(thermal+"core_throttle_count") != "" {
			throttles := r.readNumber(thermal+"core_throttle_count") + r.readNumber(thermal+"package_throttle_count")
			clocks.Throttles = max(clocks.Throttles, throttles)
			found = true
		}
		if mhz := r.readNumber(frequency+"scaling_cur_freq") / 1000; mhz > clocks.MHz {
			clocks.MHz = mhz
			clocks.MaxMHz = r.readNumber(frequency+"cpuinfo_max_freq") / 1000
			found = true
		}
	}
	if !found {
		return errors.New("the CPU reports no frequency or throttling data")
	}
	return nil
}

// NUMA counts the pages that were allocated on the requesting core's own NUMA node, and on a remote one.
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
		local, localErr := r.readField(file, "local_node")
		remote, remoteErr := r.readField(file, "other_node")
		if err := errors.Join(localErr, remoteErr); err != nil {
			return err
		}
		into.NUMA.Local += local
		into.NUMA.Remote += remote
	}
	return nil
}
