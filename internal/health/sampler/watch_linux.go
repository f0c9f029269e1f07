package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// pollInterval is a prime number of milliseconds, so that polls do not synchronise with a job's own timers.
	pollInterval = 13 * time.Millisecond
	// maxProcesses bounds Sample.Processes.
	maxProcesses = 20
)

// Watch samples a group of processes for the given time. It calls pids before each poll, and stops early if that
// returns none. cpus is the number of cpus that the group was given.
func Watch(ctx context.Context, pids func() []int, cpus int, length time.Duration) (Sample, error) {
	w := newWatcher(cpus)
	start := time.Now()
	for time.Since(start) < length && ctx.Err() == nil {
		pollStart := time.Now()
		current := pids()
		if len(current) == 0 {
			break
		}
		w.add(w.read(current))
		// Poll at most a fifth of the time, so that sampling does not slow down a job with many threads.
		time.Sleep(max(pollInterval, 4*time.Since(pollStart)))
	}
	if len(w.states) > 0 {
		return w.sample(time.Since(start)), ctx.Err()
	}
	if err := ctx.Err(); err != nil {
		return Sample{}, err
	}
	return Sample{}, errors.New("it ended before it could be sampled")
}

// watcher holds the state of one call to Watch.
type watcher struct {
	*tally
	processes map[int]*processSpan
	// schedstats holds each thread's scheduler counters from the last poll.
	schedstats map[int]procfs.ProcSchedstat
	// ran and waited are the nanoseconds that all threads have spent on a core and waiting for one.
	ran, waited uint64
}

// processSpan holds a process's counters from the first and the last poll that saw it.
type processSpan struct{ first, last processCounters }

type processCounters struct {
	stat  procfs.ProcStat
	io    procfs.ProcIO
	hasIO bool
}

func newWatcher(cpus int) *watcher {
	return &watcher{tally: newTally(cpus), processes: map[int]*processSpan{}, schedstats: map[int]procfs.ProcSchedstat{}}
}

// read records the processes' counters, and returns their threads.
func (w *watcher) read(pids []int) (all []thread) {
	for _, pid := range pids {
		now, ok := readProcess(pid)
		if !ok {
			continue
		}
		w.recordProcess(pid, now)
		threads, _ := procfs.AllThreads(pid)
		for _, t := range threads {
			if th, ok := readThread(pid, t); ok {
				w.recordSchedstat(t)
				all = append(all, th)
			}
		}
	}
	return all
}

// readProcess returns false for a process that has ended. A zombie that still has other threads has not.
func readProcess(pid int) (processCounters, bool) {
	p, err := procfs.NewProc(pid)
	if err != nil {
		return processCounters{}, false
	}
	stat, err := p.Stat()
	if err != nil || stat.State == "Z" && stat.NumThreads <= 1 {
		return processCounters{}, false
	}
	io, err := p.IO()
	return processCounters{stat: stat, io: io, hasIO: err == nil}, true
}

func (w *watcher) recordProcess(pid int, now processCounters) {
	span := w.processes[pid]
	if span == nil {
		span = &processSpan{}
		if w.polls == 0 { // a process that appears later started during the sample, so it counts from zero
			span.first = now
		}
		w.processes[pid] = span
	}
	span.last = now
}

// readThread returns false for a thread that has ended, or that woke up while it was being read.
func readThread(pid int, t procfs.Proc) (thread, bool) {
	stat, err := t.Stat()
	if err != nil || stat.State == "Z" {
		return thread{}, false
	}
	var call, channel string
	if stat.State != "R" {
		// Yama may allow only the thread's ancestors to read this file.
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/syscall", pid, t.PID))
		first, _, _ := strings.Cut(string(data), " ")
		if strings.HasPrefix(first, "running") {
			return thread{}, false
		}
		if number, err := strconv.Atoi(first); err == nil {
			call = syscallName(number)
		}
		channel, _ = t.Wchan()
	}
	th := classify(stat.State, call, channel)
	th.pid, th.main = pid, t.PID == pid
	return th, true
}

func (w *watcher) recordSchedstat(t procfs.Proc) {
	now, err := t.Schedstat()
	if err != nil {
		return
	}
	if before, seen := w.schedstats[t.PID]; seen || w.polls > 0 { // a thread that appears later counts from zero
		w.ran += now.RunningNanoseconds - before.RunningNanoseconds
		w.waited += now.WaitingNanoseconds - before.WaitingNanoseconds
	}
	w.schedstats[t.PID] = now
}

func (w *watcher) sample(length time.Duration) Sample {
	waiting := float64(w.waited) / float64(max(1, w.ran+w.waited))
	s := w.summary(waiting)
	s.Length = length
	var kernelTicks, userTicks uint
	for pid, span := range w.processes {
		kernelTicks += span.last.stat.STime - span.first.stat.STime
		userTicks += span.last.stat.UTime - span.first.stat.UTime
		p := span.rates(length)
		p.PID = pid
		p.State = commonest(splitComputing(w.byProcess[pid], waiting))
		s.Processes = append(s.Processes, p)
	}
	s.Kernel = float64(kernelTicks) / float64(max(1, kernelTicks+userTicks))
	slices.SortFunc(s.Processes, mostActiveFirst)
	s.Processes = s.Processes[:min(len(s.Processes), maxProcesses)]
	return s
}

// rates returns a Process with the name and the per-second figures set.
func (s *processSpan) rates(length time.Duration) Process {
	first, last := s.first, s.last
	rate := func(now, before uint64) float64 { return float64(now-min(now, before)) / length.Seconds() }
	return Process{
		Name:    last.stat.Comm,
		Cores:   (last.stat.CPUTime() - first.stat.CPUTime()) / length.Seconds(),
		Read:    rate(last.io.RChar, first.io.RChar),
		Written: rate(last.io.WChar, first.io.WChar),
		Reads:   rate(last.io.SyscR, first.io.SyscR),
		Writes:  rate(last.io.SyscW, first.io.SyscW),
		HasIO:   last.hasIO,
	}
}

func mostActiveFirst(a, b Process) int {
	return cmp.Or(
		cmp.Compare(b.Cores, a.Cores),
		cmp.Compare(b.Read+b.Written, a.Read+a.Written),
		cmp.Compare(a.PID, b.PID),
	)
}

// Activity returns how many threads of the processes are runnable, and how many bytes they have read and written.
func Activity(pids []int) (busy int, ioBytes uint64, err error) {
	for _, pid := range pids {
		if p, err := procfs.NewProc(pid); err == nil {
			io, _ := p.IO()
			ioBytes += io.RChar + io.WChar
		}
		threads, _ := procfs.AllThreads(pid)
		for _, t := range threads {
			if stat, err := t.Stat(); err == nil && stat.State == "R" {
				busy++
			}
		}
	}
	return busy, ioBytes, nil
}
