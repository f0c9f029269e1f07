package agent

import (
	"context"
	"errors"
	"os/user"
	"time"

	"hecate/exec"
	"hecate/internal/health/counters"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
)

const (
	vitalsPeriod = 5 * time.Second
	// firstVitalsPeriod is the pause after a coordinator connects. Its checks need two readings.
	firstVitalsPeriod = 500 * time.Millisecond
	jobSampleLength   = 3 * time.Second
)

// readVitals sends readings while any coordinator is connected. It has its own goroutine, because an unhealthy
// machine may be slow to read, and that must not delay the samples that routing uses.
func (a *agent) readVitals() {
	config := counters.Config{State: a.home.Machine, Program: a.binary, JobsLeaveLogin: exec.UsesCgroups()}
	if me, err := user.Current(); err == nil {
		config.User = me.Username
	}
	reader := counters.NewReader(config)
	defer reader.Close()
	largestJobs := largestJobFinder{storage: a.storage}
	var due <-chan time.Time
	for {
		pause := vitalsPeriod
		select {
		case <-a.ctx.Done():
			return
		case <-a.joined:
			pause = firstVitalsPeriod
		case <-due:
		}
		reading := reader.Read()
		reading.Boot = a.boot
		a.readJobs(reading)
		largestJobs.read(reading)
		due = nil
		if wanted := a.publishVitals(reading); wanted {
			due = time.After(pause)
		}
	}
}

// readJobs adds the activity of each running attempt to a reading.
func (reg *registry) readJobs(reading *counters.Reading) {
	if _, _, err := sampler.Activity(nil); err != nil {
		reading.Probes[counters.JobProbe] = err.Error()
		return
	}
	reading.Probes[counters.JobProbe] = ""
	for at, process := range reg.running() {
		usage, pids := process.Inspect()
		busy, moved, _ := sampler.Activity(withoutKeeper(pids))
		reading.Jobs = append(reading.Jobs, counters.Job{Key: at.Key, Busy: busy, CPU: usage.CPU, IOBytes: moved})
	}
}

// withoutKeeper drops the first of the process ids that Inspect returns.
func withoutKeeper(pids []int) []int { return pids[min(1, len(pids)):] }

// publishVitals queues a reading for the coordinators that run jobs here, and reports whether there are any.
func (reg *registry) publishVitals(reading *counters.Reading) (wanted bool) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, s := range reg.sessions {
		if s.cluster {
			continue
		}
		wanted = true
		if s.readings.passes() {
			s.vitals = reading
			s.notify()
		}
	}
	return wanted
}

// sampleJob watches a running attempt's processes for a few seconds.
func (reg *registry) sampleJob(ctx context.Context, key job.Key) (sampler.Sample, error) {
	for at, process := range reg.running() {
		if at.Key != key {
			continue
		}
		if at.Batch != nil {
			return sampler.Sample{}, errors.New("it runs on a cluster's compute node, where hecate has no agent")
		}
		members := func() []int {
			_, pids := process.Inspect()
			return withoutKeeper(pids)
		}
		return sampler.Watch(ctx, members, at.Slots, jobSampleLength)
	}
	return sampler.Sample{}, errors.New("it ended before it could be sampled")
}
