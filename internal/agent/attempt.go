package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/route"
)

// attempt is an accepted offer. The agent's mu guards the fields after done.
type attempt struct {
	agentapi.Offer
	volume   *volume
	dir      string
	admitted time.Time
	// cancelled ends when the attempt is to be killed.
	cancelled context.Context
	cancel    context.CancelFunc
	supplied  chan error
	done      chan struct{}
	// received lists the content that has been sent for it. The agent's transfers lock guards it.
	received []blob.Hash
	// adopted is set if an earlier agent started it.
	adopted bool

	phase        job.Phase
	wants, wrote bool // as in its status
	logSize      int64
	// committed is set once its command may start. It cannot be recalled after that.
	committed bool
	startedAt time.Time
	process   exec.Process
	result    exec.Result
	// holding and staging are as in its status.
	holding *exec.Holding
	staging time.Duration

	pipeline *pipeline
	// recorded is set once it is in the journal, and launched once it has its slots, at turnAt.
	recorded, launched bool
	turnAt, endedAt    time.Time
	patience           *time.Timer
}

// admit makes the agent hold an offer's resources. The caller holds mu, as for drop and finish.
func (a *agent) admit(offer agentapi.Offer) *attempt {
	at := &attempt{Offer: offer, volume: a.volumes.list()[0], admitted: time.Now(), phase: job.Accepted, supplied: make(chan error, 1), done: make(chan struct{})}
	if offer.Batch != nil {
		at.volume = a.volumes.staged(offer.Batch.StageDir, a.id)
	}
	at.dir = at.volume.dirOf(offer.Key)
	at.cancelled, at.cancel = context.WithCancel(context.Background())
	a.attempts[at.Key], a.holding[at] = at, true
	if a.joinPipeline(at); !at.rides() {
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

func (a *agent) drop(at *attempt) {
	delete(a.attempts, at.Key)
	if a.holding[at] {
		a.letGo(at)
	}
}

func (a *agent) letGo(at *attempt) {
	if delete(a.holding, at); a.leavePipeline(at) {
		a.holdsChanged(at)
	}
	close(at.done)
}

func (a *agent) finish(at *attempt, result exec.Result) {
	if !a.holding[at] {
		return
	}
	at.phase, at.result, at.process, at.endedAt = job.Finished, result, nil, time.Now()
	a.account.ended(result)
	a.touch(at)
	a.letGo(at)
	if len(at.Plan.Out) > 0 {
		concurrent.Wake(a.unsynced)
	}
}

// run sees an attempt through. If the agent stops first, the next one takes it up.
func (a *agent) run(at *attempt) {
	result, err := a.execute(at)
	for a.handBack(at, err) {
		result, err = a.execute(at)
	}
	if a.ctx.Err() != nil {
		return
	}
	if _, ofAFile := errors.AsType[*fs.PathError](err); ofAFile && at.Batch != nil {
		err = fmt.Errorf("%w; see to stage_dir in the table", err)
	}
	if err != nil {
		result = exec.Result{Ending: exec.Exited, Code: 126, Note: "it could not be started: " + err.Error()}
	}
	select {
	case <-at.done: // it has been given back
		at.volume.areas.Tidy(at.Plan.Owner)
		return
	default:
	}
	wrote, logSize := a.hasFiles(at), joblog.Size(at.dir)
	a.breakUp(at, result)
	a.mu.Lock()
	defer a.mu.Unlock()
	if at.wrote, at.logSize = wrote, logSize; result.Work == 0 && a.holding[at] {
		at.settleUnbegun(result)
	}
	a.finish(at, result)
}

// handBack gives an attempt back if this node, and not the job, kept it from starting: a disk is full, or
// its files stopped coming. If the journal cannot record that, it pauses and reports that the attempt is to be tried again.
func (a *agent) handBack(at *attempt, err error) (again bool) {
	var noRoom *retention.NoRoom
	if cause, full := retention.AsNoRoom(err, a.home.Machine); full {
		noRoom = &cause
	} else if !errors.Is(err, errUnsupplied) {
		return false
	}
	a.orders.Lock()
	a.mu.Lock()
	at.committed = false
	a.giveBack([]*attempt{at}, noRoom)
	a.mu.Unlock()
	a.orders.Unlock()
	select {
	case <-at.done:
		if noRoom != nil {
			a.dropReceived(at)
		}
	case <-a.ctx.Done():
	case <-time.After(time.Second):
		return true
	}
	return false
}

// settleUnbegun records the result of an attempt that never began, so that a later agent does not start it after all.
func (at *attempt) settleUnbegun(result exec.Result) {
	if _, begun := exec.Began(at.dir); !begun {
		_ = os.MkdirAll(filepath.Dir(at.dir), 0o700)
		_ = exec.Record(at.dir, result)
		at.startedAt = time.Time{}
	}
}

// prepare returns what to start. An attempt that an earlier agent started needs only to be found.
func (a *agent) prepare(at *attempt) (spec exec.Spec, err error) {
	spec = exec.Spec{
		Dir: at.dir, Limits: at.Limits, Grace: route.Grace, Stdout: at.Stdout, Stderr: at.Stderr, Append: at.Append,
	}
	if at.adopted {
		return spec, nil
	}
	a.mu.Lock()
	at.phase = job.Staging // which is reported only if that takes files
	a.mu.Unlock()
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	defer context.AfterFunc(at.cancelled, cancel)()
	if spec.WorkDir, err = a.stage(ctx, at); err != nil {
		return spec, err
	}
	if err := a.recordReady(at); err != nil {
		return spec, err
	}
	login := a.login.forAttempt(a.ctx, at.Task != job.Whole)
	spec.Env, spec.Traits = a.environment(at, login.Env, spec.WorkDir), new(login.Traits.With(at.Traits))
	if spec.Argv, err = a.command(at); err != nil {
		return spec, err
	}
	if err := a.shellFor(at, login.Functions).wrap(&spec); err != nil {
		return spec, err
	}
	if at.Batch != nil {
		spec.Batch, err = a.batch(at, spec.WorkDir)
	}
	return spec, err
}

// recordReady notes in the journal that the attempt may start. Until then, a restart of the node does not lose it.
func (a *agent) recordReady(at *attempt) error {
	if !stagesFiles(at.Offer) {
		return nil
	}
	a.orders.Lock()
	defer a.orders.Unlock()
	if at.cancelled.Err() != nil { // it may have been given back, and its key offered again
		return nil
	}
	return a.journal.record(change{Ready: []job.Key{at.Key}})
}

func (a *agent) execute(at *attempt) (exec.Result, error) {
	spec, err := a.prepare(at)
	if !a.commit(at) {
		return exec.Result{Ending: exec.Cancelled}, nil
	} else if err != nil {
		return exec.Result{}, err
	}
	begun := time.Now()
	process, err := a.executors[at.Executor].Start(a.ctx, spec)
	if err != nil {
		return exec.Result{}, err
	}
	defer context.AfterFunc(at.cancelled, process.Cancel)()
	if held, ok := process.(exec.Held); ok {
		if !a.awaitStart(at, held) {
			return process.Wait(a.ctx)
		}
		begun = time.Now()
	}
	a.mu.Lock()
	if at.process, at.phase, at.startedAt = process, job.Started, cmp.Or(at.startedAt, begun); !process.Ended() {
		a.touch(at)
	}
	a.mu.Unlock()
	return process.Wait(a.ctx)
}

// commit passes the point up to which an attempt can be recalled, unless it has been.
func (a *agent) commit(at *attempt) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	at.committed = at.committed || at.cancelled.Err() == nil && a.ctx.Err() == nil
	return at.committed
}

// status describes the attempt, but for its log. The caller holds mu.
func (at *attempt) status() agentapi.Status {
	status := agentapi.Status{Key: at.Key, Phase: at.phase, Wants: at.wants, Wrote: at.wrote, Holding: at.holding, Staging: at.staging}
	if at.holding != nil && !at.holding.Start.IsZero() {
		status.StartsIn = time.Until(at.holding.Start)
	}
	if !at.startedAt.IsZero() {
		status.Elapsed = max(1, time.Since(at.startedAt))
	}
	if at.Patience > 0 && at.launched {
		status.Waited, status.Turn = at.turnAt.Sub(at.admitted), max(0, at.endedAt.Sub(at.turnAt))
	}
	if at.phase == job.Finished {
		status.Result, status.LogSize = new(at.result), at.logSize
	}
	return status
}

// tidy removes what a released attempt leaves that nobody could want.
func (a *agent) tidy(at *attempt) {
	if at.logSize == 0 && (at.Batch != nil || at.Bundle.Script.Size > 0) {
		_ = os.RemoveAll(at.dir)
	}
	if !at.wrote {
		a.debts.settle(at.Plan.Owner)
		at.volume.areas.Tidy(at.Plan.Owner)
	}
}

// hasFiles reports whether an attempt that has ended may have left files. An array's are looked at when it ends.
func (a *agent) hasFiles(at *attempt) bool {
	at.volume.areas.Ended(at.Plan)
	return keepsFiles(at) && (at.Plan.Array || at.volume.areas.Wrote(at.Plan))
}
