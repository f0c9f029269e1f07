package agent

import (
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/proc"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// largestJobFinder finds the job that takes the most space on each nearly full file system. Only the goroutine that
// reads the vitals uses it.
type largestJobFinder struct {
	storage *storage
	calls   concurrent.Watchdog[counters.JobUsage]
	// last is the largest job among hecate's own files, and free is the free space when that was measured.
	// It is measured again no sooner than next, and only if the free space has changed by a tenth.
	last counters.JobUsage
	free uint64
	next time.Time
}

// nearlyFull is a little below the share at which the disk-full check reports.
const nearlyFull = 0.88

// read fills in the largest job of each nearly full mount.
func (f *largestJobFinder) read(reading *counters.Reading) {
	for i := range reading.Mounts {
		m := &reading.Mounts[i]
		if m.ReadOnly || float64(m.Used) <= nearlyFull*float64(m.Used+m.Free) {
			continue
		}
		if m.HoldsState {
			m.TopJob = f.amongOwnFiles(m.Free)
		}
		for at, process := range f.storage.running() {
			_, pids := process.Inspect()
			if open := f.amongOpenFiles(at.Key, pids, m.Path); open.Bytes > m.TopJob.Bytes {
				m.TopJob = open
			}
		}
	}
}

// diskScanWait is how long a reading waits for a measurement. A slower measurement goes into a later reading.
const diskScanWait = 500 * time.Millisecond

func (f *largestJobFinder) amongOwnFiles(free uint64) counters.JobUsage {
	changed := max(free, f.free)-min(free, f.free) > f.free/10
	if !f.next.IsZero() && (!changed || time.Now().Before(f.next)) {
		return f.last
	}
	begun := time.Now()
	found, silent, _ := f.calls.Ask("", begun.Add(diskScanWait), func() (largest counters.JobUsage, _ error) {
		for _, item := range f.storage.diskItems(f.storage.volumes.own()) {
			if item.Job.Job != 0 && item.Bytes() > largest.Bytes {
				inWorkspace := item.Kind == agentapi.WorkspaceItem
				largest = counters.JobUsage{Job: item.Job, Bytes: item.Bytes(), InWorkspace: inWorkspace}
			}
		}
		largest.Took = time.Since(begun)
		return largest, nil
	})
	if silent == 0 {
		f.last, f.free = found, free
		f.next = time.Now().Add(100 * found.Took) // spend at most 1% of the time on measuring
	}
	return f.last
}

// amongOpenFiles returns the largest file that a running attempt is writing on a mount.
func (f *largestJobFinder) amongOpenFiles(key job.Key, pids []int, mount string) counters.JobUsage {
	found, _, _ := f.calls.Ask(key.String()+mount, time.Now().Add(diskScanWait), func() (counters.JobUsage, error) {
		path, size := proc.LargestWritten(pids, mount)
		return counters.JobUsage{Job: key.Identity(), Bytes: size, Path: path}, nil
	})
	return found
}
