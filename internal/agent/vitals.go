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
	// firstPeriod follows a coordinator's arrival, which needs two readings to judge anything.
	firstPeriod  = 500 * time.Millisecond
	sampleLength = 3 * time.Second
)

// readVitals sends readings while any coordinator is connected. It runs apart from
// the samples that routing rests on, since a sick machine may be slow to answer.
func (a *agent) readVitals() {
	config := counters.Config{State: a.home.Machine, Program: a.binary, JobsLeaveLogin: exec.UsesCgroups()}
	if me, err := user.Current(); err == nil {
		config.User = me.Username
	}
	reader := counters.NewReader(config)
	defer reader.Close()
	hoards := hoardFinder{agent: a}
	var due <-chan time.Time
	for {
		pause := vitalsPeriod
		select {
		case <-a.ctx.Done():
			return
		case <-a.joined:
			pause = firstPeriod
		case <-due:
		}
		reading := reader.Read()
		reading.Boot = a.boot
		a.readJobs(reading)
		hoards.read(reading)
		if due = nil; a.publishVitals(reading) {
			due = time.After(pause)
		}
	}
}

func (a *agent) readJobs(reading *counters.Reading) {
	if _, _, err := sampler.Glance(nil); err != nil {
		reading.Probes[counters.JobProbe] = err.Error()
		return
	}
	reading.Probes[counters.JobProbe] = ""
	for at, process := range a.running() {
		usage, pids := process.Inspect()
		busy, moved, _ := sampler.Glance(pids[min(1, len(pids)):])
		reading.Jobs = append(reading.Jobs, counters.Job{Key: at.Key, Busy: busy, CPU: usage.CPU, Moved: moved})
	}
}

func (a *agent) running() map[*attempt]exec.Process {
	a.mu.Lock()
	defer a.mu.Unlock()
	running := map[*attempt]exec.Process{}
	for at := range a.holding {
		if at.process != nil {
			running[at] = at.process
		}
	}
	return running
}

// publishVitals reports whether anyone is there to get them.
func (a *agent) publishVitals(reading *counters.Reading) (wanted bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.sessions {
		if wanted = wanted || !s.cluster; !s.cluster && s.readings.passes() {
			s.vitals = reading
			s.notify()
		}
	}
	return wanted
}

func (a *agent) sampleJob(ctx context.Context, key job.Key) (sampler.Sample, error) {
	for at, process := range a.running() {
		if at.Key == key && at.Batch != nil {
			return sampler.Sample{}, errors.New("it runs on a cluster's compute node, where hecate has no agent")
		} else if at.Key == key {
			return sampler.Watch(ctx, func() []int {
				_, pids := process.Inspect()
				return pids[min(1, len(pids)):] // the first is its keeper
			}, at.Slots, sampleLength)
		}
	}
	return sampler.Sample{}, errors.New("it ended before it could be sampled")
}
