package agent

import (
	"context"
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

// How often sinfo runs.
const (
	watchedClusterPoll = 10 * time.Second // while someone is looking, or while the cluster is unusable
	busyClusterPoll    = time.Minute      // while the cluster has attempts
	idleClusterPoll    = 5 * time.Minute
)

// clusterPoller tracks the state of the Slurm cluster whose login host this machine is.
type clusterPoller struct {
	agent  *agent
	wake   chan struct{}
	wanted atomic.Bool
	last   atomic.Pointer[slurm.Cluster]
}

// pollSoon has the next poll made at the shortest period.
func (p *clusterPoller) pollSoon() {
	p.wanted.Store(true)
	concurrent.Wake(p.wake)
}

// run polls only while a coordinator that uses this host as a cluster is connected.
func (p *clusterPoller) run() {
	a := p.agent
	client := slurm.Client{Env: func() environ.Env { return a.login.env(a.ctx) }}
	var askedAt time.Time
	for {
		var next <-chan time.Time
		if _, asCluster := a.roles(); asCluster {
			next = time.After(watchedClusterPoll)
			if time.Since(askedAt) >= p.period() {
				askedAt = time.Now()
				p.wanted.Store(false)
				p.store(client.Cluster(a.ctx))
			}
		}
		select {
		case <-a.ctx.Done():
			return
		case <-p.wake:
		case <-next:
		}
	}
}

func (p *clusterPoller) period() time.Duration {
	if last := p.last.Load(); last == nil || last.Trouble != "" || !last.Usable() || p.wanted.Load() {
		return watchedClusterPoll
	}
	if p.agent.anyAttempt(func(at *attempt) bool { return at.Executor == route.Slurm }) {
		return busyClusterPoll
	}
	return idleClusterPoll
}

// store keeps a poll's result. After an error it keeps the previous state, marked with the error.
func (p *clusterPoller) store(cluster slurm.Cluster, err error) {
	if err != nil {
		if last := p.last.Load(); last != nil {
			cluster = *last
		}
		cluster.Trouble = err.Error()
	}
	p.last.Store(&cluster)
	p.agent.monitor.sampleSoon()
}

// roles reports how the connected coordinators use this machine. It is benchmarked only as a worker.
func (reg *registry) roles() (asWorker, asCluster bool) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, s := range reg.sessions {
		asWorker = asWorker || !s.cluster
		asCluster = asCluster || s.cluster
	}
	return asWorker, asCluster
}

// batch returns what an attempt needs to run under Slurm. It copies this program to where compute nodes see it.
func (o *outfitter) batch(at *attempt, dir string) (*exec.Batch, error) {
	open := func() (io.ReadCloser, error) { return os.Open(o.binary) }
	program, err := o.provide(at.volume, filepath.Base(o.binary), open)
	if err != nil {
		return nil, fmt.Errorf("cannot copy hecate to the stage directory: %w", err)
	}
	batch := &exec.Batch{
		Stage: at.volume.Machine, Keeper: []string{program, "keep-batch"},
		Options: at.Batch.Options, Limit: at.Batch.Limit,
		Env: append(slices.Clip(at.Batch.Env), "SLURM_SUBMIT_DIR="+dir),
	}
	if at.Task != job.Whole {
		array := at.Key
		array.Task = job.Whole
		batch.Array = array.String() + statedir.Digest(fmt.Sprint(batch.Options, batch.Limit))
		batch.Index = int64(at.Task)
	}
	return batch, nil
}

// awaitStart tells the coordinator why Slurm holds an attempt, and reports whether the attempt began.
func (reg *registry) awaitStart(ctx context.Context, at *attempt, held exec.Held) bool {
	staging := time.Since(at.admitted)
	return held.AwaitStart(ctx, func(holding exec.Holding) {
		reg.mu.Lock()
		defer reg.mu.Unlock()
		at.holding, at.staging = &holding, staging
		reg.statusChanged(at)
	})
}
