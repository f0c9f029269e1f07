package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/exec"
	"hecate/internal/files/retention"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/proc"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
)

// run takes an attempt from staging to its result. If the agent stops first, the next agent resumes the attempt.
func (a *agent) run(at *attempt) {
	concurrent.GrowStack()
	result, err := a.execute(at)
	for a.giveBackOnNodeFault(at, err) {
		result, err = a.execute(at)
	}
	if a.ctx.Err() != nil {
		return
	}
	if _, isFileError := errors.AsType[*fs.PathError](err); isFileError && at.Batch != nil {
		err = fmt.Errorf("%w; check stage_dir in the table", err)
	}
	if err != nil {
		result = exec.Result{Ending: exec.Exited, Code: 126, Note: "it could not be started: " + err.Error()}
	}
	select {
	case <-at.done: // it has been given back
		at.volume.areas.RemoveIfEmpty(at.Plan.Owner)
		return
	default:
	}
	wrote, logSize := a.storage.hasFiles(at), joblog.Size(at.dir)
	setUpAt := at.takeSetupMark()
	cold := filledOne(at.emptyKept, setUpAt)
	a.countFailure(at, result)
	a.mu.Lock()
	defer a.mu.Unlock()
	at.wrote, at.logSize, at.cold = wrote, logSize, cold
	if !setUpAt.IsZero() {
		at.setup = min(max(0, setUpAt.Sub(at.startedAt)), result.Work)
	}
	if result.Work == 0 && a.active[at] {
		at.recordIfUnstarted(result)
	}
	a.finish(at, result)
}

// giveBackOnNodeFault gives an attempt back if err is the node's fault and not the job's: a disk is full, the
// files stopped arriving, another user has its place, or its gang's lease is over.
// If the journal cannot record that, it pauses and returns true, to have the attempt retried.
func (a *agent) giveBackOnNodeFault(at *attempt, err error) (again bool) {
	var noRoom *retention.NoRoom
	if cause, full := retention.AsNoRoom(err, a.home.Machine); full {
		noRoom = &cause
	} else if !errors.Is(err, errUnsupplied) && !errors.Is(err, errDisplaced) && !errors.Is(err, errLeaseOver) {
		return false
	}
	a.ordersMu.Lock()
	a.mu.Lock()
	at.committed = false
	a.giveBack([]*attempt{at}, noRoom)
	a.mu.Unlock()
	a.ordersMu.Unlock()
	select {
	case <-at.done:
		if noRoom != nil {
			a.stager.dropReceived(at)
		}
	case <-a.ctx.Done():
	case <-time.After(time.Second):
		return true
	}
	return false
}

// recordIfUnstarted stores the result of an attempt that never began, so that a later agent does not start it.
func (at *attempt) recordIfUnstarted(result exec.Result) {
	if _, begun := exec.Began(at.dir); !begun {
		_ = os.MkdirAll(filepath.Dir(at.dir), 0o700)
		_ = exec.Record(at.dir, result)
		at.startedAt = time.Time{}
	}
}

// prepare stages the attempt's files and returns what to start. An adopted attempt only has to be found again.
func (a *agent) prepare(at *attempt) (spec exec.Spec, err error) {
	spec = exec.Spec{
		Dir: at.dir, Limits: at.Limits, Grace: at.GracePeriod(),
		Stdout: at.Stdout, Stderr: at.Stderr, Append: at.Append, NoteUnfinished: at.Checkpoint.Dir != "",
		Presence: a.sharer.presence(at), Input: at.Input, PickPort: at.PickPort, Shell: at.Shell, Steps: at.Slurm,
		Epitaph: at.OwnSbatch,
	}
	if at.adopted {
		return spec, nil
	}
	if err := a.readmit(at); err != nil {
		return spec, err
	}
	a.mu.Lock()
	at.phase = job.Staging // reported only if files have to be sent
	a.mu.Unlock()
	ctx, cancel := context.WithCancel(a.ctx)
	defer cancel()
	defer context.AfterFunc(at.cancelled, cancel)()
	if spec.WorkDir, err = a.stager.stage(ctx, at); err != nil {
		return spec, err
	}
	login := a.login.forAttempt(a.ctx, at.Task != job.Whole)
	spec.Env = a.outfitter.environment(at, login.Env, spec.WorkDir)
	activation, err := a.outfitter.addSoftware(ctx, at, &spec, login.Env)
	if err != nil {
		return spec, err
	}
	if err := checkPortsFree(at.Ports); err != nil {
		return spec, err
	}
	if err := a.outfitter.joinGang(ctx, at, &spec); err != nil {
		return spec, err
	}
	if err := a.recordReady(at); err != nil {
		return spec, err
	}
	spec.Traits = new(login.Traits.With(at.Traits))
	if spec.Argv, err = a.outfitter.command(at); err != nil {
		return spec, err
	}
	if err := a.outfitter.shellFor(at, login.Functions, activation).wrap(&spec); err != nil {
		return spec, err
	}
	if at.Batch != nil {
		spec.Batch, err = a.outfitter.batch(at, spec.WorkDir)
	}
	return spec, err
}

// execute prepares and starts an attempt, and waits for its result.
func (a *agent) execute(at *attempt) (exec.Result, error) {
	spec, err := a.prepare(at)
	if !a.commit(at) {
		return exec.Result{Ending: exec.Cancelled}, nil
	}
	if err != nil {
		return exec.Result{}, err
	}
	saver := a.storage.newSaver(at)
	at.emptyKept = emptyKept(at, spec.WorkDir)
	if at.Setup != "" {
		_ = os.MkdirAll(at.dir, 0o700) // without it, the setup counts as work
	}
	begun := time.Now()
	process, err := a.executors[at.Executor].Start(a.ctx, spec)
	if err != nil {
		return exec.Result{}, err
	}
	defer context.AfterFunc(at.cancelled, process.Cancel)()
	if held, ok := process.(exec.Held); ok {
		if !a.awaitStart(a.ctx, at, held) {
			return process.Wait(a.ctx)
		}
		begun = time.Now()
	}
	a.mu.Lock()
	at.process, at.phase = process, job.Started
	at.startedAt = cmp.Or(at.startedAt, begun)
	at.whereabouts = whereabouts(process, spec)
	at.adjust()
	if !process.Ended() {
		a.statusChanged(at)
	}
	a.mu.Unlock()
	if saver != nil {
		return saver.wait(a.ctx, process)
	}
	return process.Wait(a.ctx)
}

var machine = sync.OnceValue(proc.Machine)

func whereabouts(process exec.Process, spec exec.Spec) job.Whereabouts {
	if local, ok := process.(exec.Interactive); ok {
		dir, port := local.Whereabouts()
		return job.Whereabouts{Dir: dir, Port: port, Machine: machine()}
	}
	return job.Whereabouts{Dir: spec.WorkDir}
}

// commit makes the attempt irrevocable. It returns false if the attempt was cancelled or revoked first, or if the
// agent is stopping.
func (a *agent) commit(at *attempt) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at.cancelled.Err() == nil && a.ctx.Err() == nil {
		at.committed = true
	}
	return at.committed
}
