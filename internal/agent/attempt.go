package agent

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/retention"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// attempt is an accepted offer. The registry's mu guards phase and the fields after it.
type attempt struct {
	agentapi.Offer
	volume   *volume
	dir      string
	admitted time.Time
	// cancelled ends when the attempt is to be killed.
	cancelled context.Context
	cancel    context.CancelFunc
	supplied  chan error    // receives the outcome of a file transfer
	done      chan struct{} // closed when the attempt has finished or has been dropped
	// received lists the content that has been sent for the attempt. The stager's transfers lock guards it.
	received []blob.Hash
	// copies guards the content of its checkpoint: a transfer holds it shared, and pruning exclusively.
	copies sync.RWMutex
	// emptyKept lists the kept directories that it started without. Only its own goroutine uses it.
	emptyKept []string
	// touched is set by input and traffic, and cleared by each sample.
	touched atomic.Bool
	// lapsed is set if an earlier agent accepted the attempt and did not start it, so that nothing has kept its hold alive.
	lapsed bool
	// adopted is set if an earlier agent started the attempt.
	adopted bool

	phase   job.Phase
	wants   bool // it is waiting for files from its coordinator
	wrote   bool // it may have left files
	logSize int64
	// committed is set once the command may start. The attempt cannot be revoked after that.
	committed bool
	startedAt time.Time
	process   exec.Process
	result    exec.Result
	// saved is the copy of its checkpoint that the coordinator is told of, and saveError why the last try failed.
	saved     checkpoint.Copy
	saveError string
	// setup and cold are as in agentapi.Status.
	setup   time.Duration
	cold    bool
	gpu     gpuMeter
	idle    idleMeter
	meeting meeting
	// preparing is as in agentapi.Status. builder is the process that does it, or zero.
	preparing   string
	builder     int
	whereabouts job.Whereabouts
	// adjustment is the latest change that the coordinator has ordered.
	adjustment agentapi.Adjustment
	// givesWay names the other user for whom the agent has preempted it.
	givesWay string
	// holding is the attempt's state in Slurm's queue, and staging is the time that it took to get there.
	holding *exec.Holding
	staging time.Duration

	pipeline *pipeline
	// recorded is set once the attempt is in the journal, and ready once the journal says that it may start.
	recorded, ready bool
	// readying is set once an earlier member of its pipeline has begun to make it ready.
	readying bool
	// launched is set once the attempt no longer waits for its slots. turnAt is when it got them.
	launched        bool
	turnAt, endedAt time.Time
	// turnTimer gives the attempt back if its turn in the pipeline does not come within TurnTimeout.
	turnTimer *time.Timer
}

// admit registers an offer and reserves its resources. The caller holds mu.
func (a *agent) admit(offer agentapi.Offer) *attempt {
	at := &attempt{
		Offer: offer, volume: a.storage.volumes.own(), admitted: time.Now(), phase: job.Accepted,
		supplied: make(chan error, 1), done: make(chan struct{}), meeting: meeting{news: make(chan struct{}, 1)},
	}
	if offer.Batch != nil {
		at.volume = a.storage.volumes.staged(offer.Batch.StageDir, a.id)
	}
	at.dir = at.volume.dirOf(offer.Key)
	at.cancelled, at.cancel = context.WithCancel(context.Background())
	a.attempts[at.Key] = at
	a.active[at] = true
	a.joinPipeline(at)
	if !at.awaitsTurn() {
		a.holdsChanged(at)
	}
	return at
}

// adopt notes whether an earlier agent started the attempt, and when.
func (at *attempt) adopt() {
	if began, ok := exec.Began(at.dir); ok {
		at.committed, at.phase, at.startedAt = true, job.Started, began
	} else {
		at.committed = exec.Handed(at.dir)
	}
	at.adopted = at.committed
}

// adjust passes the latest adjustment on to the attempt's keeper, once there is one. The caller holds mu.
func (at *attempt) adjust() {
	process, ok := at.process.(exec.Adjustable)
	if ok && at.adjustment.Time > 0 {
		process.SetTimeLimit(at.adjustment.Time)
	}
	if ok && at.adjustment.Preempt {
		process.Preempt()
	}
}

// drop forgets an attempt. The caller holds mu.
func (a *agent) drop(at *attempt) {
	delete(a.attempts, at.Key)
	if a.active[at] {
		a.deactivate(at)
	}
}

// deactivate frees an attempt's resources, or passes them on within its pipeline. The caller holds mu.
func (a *agent) deactivate(at *attempt) {
	delete(a.active, at)
	if freed := a.leavePipeline(at); freed {
		a.holdsChanged(at)
		a.sharer.soon()
	}
	close(at.done)
}

// finish stores an attempt's result and reports it to the coordinator. The caller holds mu.
func (a *agent) finish(at *attempt, result exec.Result) {
	if !a.active[at] {
		return
	}
	at.phase, at.result = job.Finished, result
	at.process = nil
	at.endedAt = time.Now()
	at.pipeline.noteEnd(at)
	a.account.add(result)
	a.statusChanged(at)
	a.deactivate(at)
	if len(at.Plan.Out) > 0 {
		concurrent.Wake(a.storage.unsynced)
	}
}

// status describes the attempt, without the tail of its log. The caller holds mu.
func (at *attempt) status() agentapi.Status {
	status := agentapi.Status{
		Key: at.Key, Phase: at.phase, Wants: at.wants, Wrote: at.wrote, Holding: at.holding, Staging: at.staging,
		GivesWay: at.givesWay, Preparing: at.preparing,
	}
	if !at.phase.Begun() {
		status.Endpoint, status.Met = at.meeting.endpoint, at.meeting.met
	}
	if at.phase == job.Started {
		status.Whereabouts, status.IdleWarning = at.whereabouts, at.idle.warning
	}
	if at.holding != nil && !at.holding.Start.IsZero() {
		status.StartsIn = time.Until(at.holding.Start)
	}
	if !at.startedAt.IsZero() {
		status.Elapsed = max(1, time.Since(at.startedAt))
	}
	if at.TurnTimeout > 0 && at.launched {
		status.Waited = at.turnAt.Sub(at.admitted)
		status.Turn = max(0, at.endedAt.Sub(at.turnAt))
	}
	if at.phase == job.Finished {
		status.Result, status.LogSize = new(at.result), at.logSize
		status.Setup, status.Cold, status.GPU = at.setup, at.cold, at.gpu.use
	}
	if status.CheckpointError = at.saveError; !at.saved.Taken.IsZero() {
		status.Checkpoint, status.CheckpointAge = new(at.saved), max(0, time.Since(at.saved.Taken))
		status.Checkpoint.Taken = time.Time{}
	}
	return status
}

// tidy removes the directories of a released attempt that hold no output.
func (st *storage) tidy(at *attempt) {
	madeFiles := at.Batch != nil || at.Bundle.Script.Size > 0 || at.Checkpoint.Dir != "" || at.Setup != ""
	if at.logSize == 0 && (madeFiles || at.Gang != nil || needsSoftware(&at.Offer)) {
		_ = os.RemoveAll(at.dir)
	}
	if at.Checkpoint.Dir != "" && at.succeeded() { // otherwise the next attempt may borrow from it
		retention.Remove(st.checkpointsOf(at).Dir)
	}
	if !at.wrote {
		st.owed.settle(at.Plan.Owner)
		at.volume.areas.RemoveIfEmpty(at.Plan.Owner)
	}
}

func (at *attempt) succeeded() bool { return at.result.Ending == exec.Exited && at.result.Code == 0 }

// hasFiles reports whether an ended attempt may have left files. An array's files are checked only when it ends.
func (st *storage) hasFiles(at *attempt) bool {
	at.volume.areas.Ended(at.Plan)
	return keepsFiles(at) && (at.Plan.Array || at.volume.areas.Wrote(at.Plan))
}
