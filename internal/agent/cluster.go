package agent

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"hecate/exec"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/slurm"
	"hecate/route"
)

// How often sinfo is run: while someone looks or it fails, while the cluster has attempts, and otherwise.
const (
	watchedSurvey = 10 * time.Second
	workingSurvey = time.Minute
	idleSurvey    = 5 * time.Minute
)

// surveyor keeps what is known of the cluster whose login host this is.
type surveyor struct {
	agent  *agent
	wake   chan struct{}
	wanted atomic.Bool
	last   atomic.Pointer[slurm.Cluster]
}

// want has the next survey made as soon as is polite.
func (s *surveyor) want() {
	s.wanted.Store(true)
	concurrent.Wake(s.wake)
}

// run asks only while a coordinator that takes this host for a cluster is connected.
func (s *surveyor) run() {
	a := s.agent
	client := slurm.Client{Env: func() environ.Env { return a.login.env(a.ctx) }}
	var askedAt time.Time
	for {
		var next <-chan time.Time
		if _, asCluster := a.roles(); asCluster {
			if next = time.After(watchedSurvey); time.Since(askedAt) >= s.period() {
				askedAt = time.Now()
				s.wanted.Store(false)
				s.keep(client.Cluster(a.ctx))
			}
		}
		select {
		case <-a.ctx.Done():
			return
		case <-s.wake:
		case <-next:
		}
	}
}

func (s *surveyor) period() time.Duration {
	if last := s.last.Load(); last == nil || last.Trouble != "" || !last.Usable() || s.wanted.Load() {
		return watchedSurvey
	} else if s.agent.anyAttempt(func(at *attempt) bool { return at.Executor == route.Slurm }) {
		return workingSurvey
	}
	return idleSurvey
}

func (s *surveyor) keep(cluster slurm.Cluster, err error) {
	if last := s.last.Load(); err != nil && last != nil {
		cluster = *last
	}
	if err != nil {
		cluster.Trouble = err.Error()
	}
	s.last.Store(&cluster)
	s.agent.monitor.hurry()
}

// roles says what the coordinators that are connected take this machine for. It is measured only for one that runs jobs on it.
func (a *agent) roles() (asWorker, asCluster bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, s := range a.sessions {
		asWorker, asCluster = asWorker || !s.cluster, asCluster || s.cluster
	}
	return asWorker, asCluster
}

// batch returns what an attempt needs to run under Slurm, with a copy of this program where compute nodes see it.
func (a *agent) batch(at *attempt, dir string) (*exec.Batch, error) {
	program, err := a.provide(at.volume, filepath.Base(a.binary), func() (io.ReadCloser, error) { return os.Open(a.binary) })
	if err != nil {
		return nil, fmt.Errorf("cannot copy hecate to the stage directory: %w", err)
	}
	batch := &exec.Batch{
		Stage: at.volume.Machine, Keeper: []string{program, "keep-batch"}, Options: at.Batch.Options, Limit: at.Batch.Limit,
		Env: append(slices.Clip(at.Batch.Env), "SLURM_SUBMIT_DIR="+dir),
	}
	if at.Task != job.Whole {
		batch.Array, batch.Index = at.Plan.Owner+statedir.Digest(fmt.Sprint(batch.Options, batch.Limit)), int64(at.Task)
	}
	return batch, nil
}

// awaitStart passes on why Slurm holds an attempt, and reports whether it began.
func (a *agent) awaitStart(at *attempt, held exec.Held) bool {
	staging := time.Since(at.admitted)
	return held.AwaitStart(a.ctx, func(holding exec.Holding) {
		a.mu.Lock()
		defer a.mu.Unlock()
		at.holding, at.staging = &holding, staging
		a.touch(at)
	})
}
