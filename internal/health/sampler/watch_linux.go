package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

const (
	// glimpsePause is prime, so that it keeps no step with a job's own timers.
	glimpsePause = 13 * time.Millisecond
	mostListed   = 20
)

// Watch samples the processes that pids lists at each moment. cpus is how many they were given.
func Watch(ctx context.Context, pids func() []int, cpus int, length time.Duration) (Sample, error) {
	w := watch{tally: newTally(cpus), processes: map[int]*span{}, threads: map[int]procfs.ProcSchedstat{}}
	begin := time.Now()
	for time.Since(begin) < length && ctx.Err() == nil {
		started, list := time.Now(), pids()
		if len(list) == 0 {
			break
		}
		w.glimpse(list)
		time.Sleep(max(glimpsePause, 4*time.Since(started))) // a job of many threads is not slowed for it
	}
	if len(w.states) == 0 {
		return Sample{}, cmp.Or(ctx.Err(), errors.New("it ended before it could be sampled"))
	}
	return w.sample(time.Since(begin)), ctx.Err()
}

type watch struct {
	*tally
	processes map[int]*span
	// threads holds each one's last counters. ran and waited add up their rises, in nanoseconds.
	threads     map[int]procfs.ProcSchedstat
	ran, waited uint64
}

// span is a process's counters when it was first and last seen.
type span struct{ first, last counters }

type counters struct {
	stat  procfs.ProcStat
	io    procfs.ProcIO
	hasIO bool
}

func (w *watch) glimpse(pids []int) {
	var all []thread
	for _, pid := range pids {
		p, err := procfs.NewProc(pid)
		if err != nil {
			continue
		}
		stat, statErr := p.Stat()
		io, ioErr := p.IO()
		if statErr != nil || stat.State == "Z" && stat.NumThreads <= 1 {
			continue
		}
		now := counters{stat, io, ioErr == nil}
		if w.processes[pid] == nil && w.glimpses == 0 {
			w.processes[pid] = &span{first: now}
		} else if w.processes[pid] == nil { // it began meanwhile, so all that it has done counts
			w.processes[pid] = &span{}
		}
		w.processes[pid].last = now
		threads, _ := procfs.AllThreads(pid)
		for _, t := range threads {
			if one, ok := w.glimpseThread(pid, t); ok {
				all = append(all, one)
			}
		}
	}
	w.add(all)
}

func (w *watch) glimpseThread(pid int, t procfs.Proc) (thread, bool) {
	stat, err := t.Stat()
	if err != nil || stat.State == "Z" {
		return thread{}, false
	}
	var call, channel string
	if stat.State != "R" {
		data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%d/syscall", pid, t.PID)) // Yama may keep it from all but an ancestor
		first, _, _ := strings.Cut(string(data), " ")
		if number, err := strconv.Atoi(first); err == nil {
			call = cmp.Or(commonCalls[number], ownCalls[runtime.GOARCH][number])
		} else if strings.HasPrefix(first, "running") { // it woke in between
			return thread{}, false
		}
		channel, _ = t.Wchan()
	}
	if now, err := t.Schedstat(); err == nil {
		if before, seen := w.threads[t.PID]; seen || w.glimpses > 0 {
			w.ran, w.waited = w.ran+now.RunningNanoseconds-before.RunningNanoseconds, w.waited+now.WaitingNanoseconds-before.WaitingNanoseconds
		}
		w.threads[t.PID] = now
	}
	one := classify(stat.State, call, channel)
	one.pid = pid
	return one, true
}

func (w *watch) sample(length time.Duration) Sample {
	waiting := float64(w.waited) / float64(max(1, w.ran+w.waited))
	s := w.sum(waiting)
	var kernel, all uint
	for pid, p := range w.processes {
		first, last := p.first, p.last
		rate := func(now, before uint64) float64 { return float64(now-min(now, before)) / length.Seconds() }
		kernel, all = kernel+last.stat.STime-first.stat.STime, all+last.stat.STime+last.stat.UTime-first.stat.STime-first.stat.UTime
		s.Processes = append(s.Processes, Process{
			PID: pid, Name: last.stat.Comm, State: commonest(divide(w.byProcess[pid], waiting)), Cores: (last.stat.CPUTime() - first.stat.CPUTime()) / length.Seconds(),
			Read: rate(last.io.RChar, first.io.RChar), Written: rate(last.io.WChar, first.io.WChar),
			Reads: rate(last.io.SyscR, first.io.SyscR), Writes: rate(last.io.SyscW, first.io.SyscW), HasIO: last.hasIO,
		})
	}
	slices.SortFunc(s.Processes, func(a, b Process) int {
		return cmp.Or(cmp.Compare(b.Cores, a.Cores), cmp.Compare(b.Read+b.Written, a.Read+a.Written), a.PID-b.PID)
	})
	s.Length, s.Kernel, s.Processes = length, float64(kernel)/float64(max(1, all)), s.Processes[:min(len(s.Processes), mostListed)]
	return s
}

// Glance counts the threads of some processes that want a core, and the bytes that they have read and written.
func Glance(pids []int) (busy int, moved uint64, err error) {
	for _, pid := range pids {
		if p, err := procfs.NewProc(pid); err == nil {
			io, _ := p.IO()
			moved += io.RChar + io.WChar
		}
		threads, _ := procfs.AllThreads(pid)
		for _, t := range threads {
			if stat, err := t.Stat(); err == nil && stat.State == "R" {
				busy++
			}
		}
	}
	return busy, moved, nil
}
