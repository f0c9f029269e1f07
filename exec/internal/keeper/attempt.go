package keeper

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/render/units"
)

const (
	// minSyncedWork is the run time from which a result is synced to survive a power cut. For a shorter attempt the
	// sync would cost more than the work.
	minSyncedWork = time.Second
	// linger lets the last stages of a shell pipeline finish after the command has exited.
	linger = 500 * time.Millisecond
	// briefRun is how long a command runs unsupervised. One that ends by then needs no sampling and only one message.
	briefRun = 5 * time.Millisecond
)

// attempt is one run of a command.
type attempt struct {
	spec    Spec
	started Started
	before  Usage // of the keeper's earlier attempts
	meter   meter
	controls
	channels channels
	// onSupervised is called once the command has run for longer than briefRun.
	onSupervised func()

	done      chan struct{} // closed once result and survivors are set
	result    Result
	survivors bool // some process could not be killed
	// warned is set once a process has got the warning of its time limit. unheard is set if none handled the last try.
	warned, unheard bool
	saved           atomic.Bool // the result is on disk or with the agent
}

func newAttempt(spec Spec) *attempt {
	before := usageOf(unix.RUSAGE_CHILDREN)
	a := &attempt{
		spec: spec, before: before, started: Started{Keeper: os.Getpid(), Before: before.CPU, WorkDir: spec.WorkDir},
		controls: newControls(), done: make(chan struct{}), onSupervised: func() {},
	}
	if spec.Container.Escapes() {
		a.started.Escaped = spec.Container.Mark()
	}
	if spec.PickPort {
		a.started.Port = freePort()
		a.spec.Env = environ.Env(spec.Env).With(job.PortVariables(a.started.Port)...)
	}
	return a

}

func (a *attempt) ended() bool {
	select {
	case <-a.done:
		return true
	default:
		return false
	}
}

// run executes the command, closes its log and writes its result to the register.
func (a *attempt) run(ctx context.Context, r *register, h host) {
	defer close(a.done)
	log := joblog.NewWriter(a.spec.Dir)
	if err := a.execute(ctx, log, h); err != nil {
		_, _ = fmt.Fprintf(log.Stream(true), "hecate: %v\n", err)
		a.result = Result{Ending: Exited, Code: startFailureCode(err), Note: err.Error()}
	}
	sync := a.result.Work >= minSyncedWork
	if err := log.Close(sync); err != nil {
		a.note("its output is incomplete: " + err.Error())
	}
	if a.spec.Batch != nil {
		a.result.Log = log.Extent()
	}
	if r.end(a.spec.Dir, a.result, sync) == nil {
		a.saved.Store(true)
	}
}

// execute returns once the command's whole tree is gone. An error means that the command did not start.
func (a *attempt) execute(ctx context.Context, log *joblog.Writer, h host) error {
	if t := a.spec.Traits; t != nil {
		syscall.Umask(t.Umask) // set in the keeper, so that it also applies to the output files
	}
	sinks, closeFiles, err := openSinks(a.spec, log)
	if err != nil {
		return err
	}
	defer func() {
		if err := closeFiles(); err != nil {
			a.note("its output file is incomplete: " + err.Error())
		}
	}()
	streams, err := openStreams(sinks, h.pane, a.spec.Input)
	if err != nil {
		return err
	}
	defer streams.drain()
	a.meter.start(a.spec, h.scope)
	if a.meter.group != nil {
		defer h.scope.Release(a.meter.group)
	}
	begin := time.Now()
	leader, err := spawn(a.spec, command{argv: a.spec.Argv, files: streams.child, term: h.pane.term()}, a.meter.group)
	streams.closeChildEnds()
	if err != nil {
		return err
	}
	t := watchTree(leader, a.spec, h.adopts, a.meter.group)
	if a.spec.NoteUnfinished {
		t.beforeSignal = a.noteUnfinished
	}
	a.result.Ending = Exited
	if !t.reaped() {
		defer a.spec.Presence.lock()()
		streams.watch()
		a.channels.start(a, t, streams.input)
		a.onSupervised()
		a.result.Ending = a.supervise(ctx, t, begin, func(notice string) { say(notice, log, h.pane) })
		a.channels.stop()
	}

	if a.result.Ending == Exited && ctx.Err() == nil {
		t.awaitEmpty(linger)
	}
	// Slurm signals both the keeper and the job, and the job may exit first.
	if a.result.Ending == Exited && a.spec.Batch != nil && ctx.Err() != nil {
		a.result.Ending = Lost
		a.note("Slurm ended it, and does not say why")
	}
	a.survivors = !t.end(a.spec.limits().Grace)
	if a.survivors {
		a.note("some of its processes could not be killed")
	}
	a.record(t, begin)
	if a.result.Ending != Exited && !a.survivors {
		a.spec.Container.Remove(a.spec.Env)
	}
	if blame := a.spec.Container.Blame(a.result.Code); blame != "" {
		a.note(blame)
	}
	a.noteWarning()
	a.tellAsSlurm(sinks[1])
	return nil
}

// supervise samples the tree until the command exits or must be ended, and returns the reason.
func (a *attempt) supervise(ctx context.Context, t *tree, begin time.Time, say func(string)) Ending {
	limits, said := a.spec.limits(), ""
	warning, limit := alarms(limits, begin)
	slowest := 500 * time.Millisecond
	if limits.Memory > 0 && a.meter.method == BySampling {
		slowest = 200 * time.Millisecond
	}
	for pause := 10 * time.Millisecond; ; {
		select {
		case <-t.leaderGone:
			return Exited
		case <-a.cancelled:
			return Cancelled
		case <-a.preempted:
			a.giveWay(ctx, t)
			return Preempted
		case why := <-a.stopped:
			return why
		case signal := <-a.signals:
			t.deliver(signal)
			continue
		case notice := <-a.notices:
			if notice != said && notice != "" {
				say(notice)
			}
			said = notice
			continue
		case <-a.retimed:
			limits.Time = time.Duration(a.timeLimit.Load())
			warning, limit = alarms(limits, begin)
			continue
		case <-warning:
			warning = a.warnOfLimit(t)
			continue
		case <-limit:
			return TimedOut
		case <-ctx.Done():
			if a.spec.Batch != nil {
				return Exited
			}
			a.note("its keeper was terminated, as at a shutdown or logout")
			return Lost
		case <-time.After(pause):
		}
		sampledAt := time.Now()
		if over := a.sample(pause); over {
			t.kill()
			return OutOfMemory
		}
		// Sampling processes that share many gigabytes is slow, and slows them too, so it is done less often.
		pause = min(2*pause, slowest)
		if !a.meter.lastOverLimit() {
			pause = max(pause, 5*time.Since(sampledAt))
		}
	}
}

// sample measures the tree, as it has been for the last period. It reports whether the tree is over its memory limit.
func (a *attempt) sample(period time.Duration) (over bool) {
	members := withEscaped(descendants(), a.started.Escaped)
	if a.spec.Batch != nil && slices.ContainsFunc(members, isSrun) {
		a.result.Partial = true
	}
	a.result.Blocked += time.Duration(proc.Blocked(members) * float64(period))
	if over = a.meter.sample(members); over {
		used, asked := units.Bytes(a.meter.peak), units.Bytes(a.spec.limits().Memory)
		a.note(fmt.Sprintf("killed for using %s of memory; it asked for %s", used, asked))
	}
	return over
}

// say shows a line from hecate in the job's output. pane may be nil.
func say(notice string, log *joblog.Writer, pane *pane) {
	_, _ = fmt.Fprintf(log.Stream(true), "hecate: %s\n", notice)
	if pane != nil {
		_, _ = fmt.Fprintf(pane, "\r\nhecate: %s\r\n", notice)
	}
}

func isSrun(p proc.Process) bool { return p.Name == "srun" }

// record fills in the result's exit status and usage.
func (a *attempt) record(t *tree, begin time.Time) {
	status, exitedAt, peak := t.outcome()
	a.result.Work = exitedAt.Sub(begin)
	total := usageOf(unix.RUSAGE_CHILDREN)
	a.result.CPU = total.CPU - a.before.CPU
	a.result.Read = total.Read - a.before.Read
	a.result.Written = total.Written - a.before.Written
	// A child inherits its parent's peak at the fork, so a peak that is no higher than the keeper's means nothing.
	if peak <= usageOf(unix.RUSAGE_SELF).Memory {
		peak = 0
	}
	a.result.Memory = a.meter.finalPeak(peak)
	a.result.Method = a.meter.method
	a.result.Code = shellStatus(status)
	if status.Signaled() {
		a.result.Signal = unix.SignalName(status.Signal())
	}
	if cause, atLimit := a.meter.kernelKilled(); cause != "" {
		a.note(cause)
		if atLimit && a.result.Ending == Exited && a.result.Code != 0 {
			a.result.Ending = OutOfMemory
			a.result.Memory = max(a.result.Memory, a.spec.limits().Memory)
		}
	}
}

func (a *attempt) note(words string) {
	a.result.Note = strings.TrimPrefix(a.result.Note+"; "+words, "; ")
}
