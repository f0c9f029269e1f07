package keeper

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/proc"
	"hecate/internal/job/joblog"
	"hecate/internal/render/units"
)

const (
	// worthSyncing is the run time from which a result is made to survive a power
	// cut. For briefer attempts the sync would cost more than the work.
	worthSyncing = time.Second
	// linger lets a pipeline's last stages finish after the command has.
	linger = 500 * time.Millisecond
	// brief is how long a command is left to itself. One that ends by then costs no watching, and one message.
	brief = 5 * time.Millisecond
)

// attempt is one run of a command.
type attempt struct {
	spec      Spec
	started   Started
	before    Usage // of the keeper's earlier attempts
	meter     meter
	cancel    func()
	cancelled chan struct{}
	// lasting is called once it has outlasted brief.
	lasting func()

	done   chan struct{} // closed once result and strays are set
	result Result
	strays bool        // some process could not be killed
	safe   atomic.Bool // the result is on disk or with the agent
}

func newAttempt(spec Spec) *attempt {
	before := usageOf(unix.RUSAGE_CHILDREN)
	a := &attempt{
		spec: spec, before: before, started: Started{Keeper: os.Getpid(), Before: before.CPU},
		cancelled: make(chan struct{}), done: make(chan struct{}), lasting: func() {},
	}
	a.cancel = sync.OnceFunc(func() { close(a.cancelled) })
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

func (a *attempt) run(ctx context.Context, r *register, in setting) {
	defer close(a.done)
	log := joblog.NewWriter(a.spec.Dir)
	if err := a.execute(ctx, log, in); err != nil {
		_, _ = fmt.Fprintf(log.Stream(true), "hecate: %v\n", err)
		a.result = Result{Ending: Exited, Code: startFailureCode(err), Note: err.Error()}
	}
	sync := a.result.Work >= worthSyncing
	if err := log.Close(sync); err != nil {
		a.note("its output is incomplete: " + err.Error())
	}
	if a.spec.Batch != nil {
		a.result.Log = log.Extent()
	}
	if r.end(a.spec.Dir, a.result, sync) == nil {
		a.safe.Store(true)
	}
}

func (a *attempt) execute(ctx context.Context, log *joblog.Writer, in setting) error {
	if t := a.spec.Traits; t != nil {
		syscall.Umask(t.Umask) // in this process, as its output files follow it too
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
	streams, err := connect(sinks, in.pane)
	if err != nil {
		return err
	}
	defer streams.drain()
	if a.meter.start(a.spec, in.scope); a.meter.group != nil {
		defer in.scope.Release(a.meter.group)
	}
	begin := time.Now()
	leader, err := spawn(a.spec, streams, a.meter.group)
	streams.closeChildEnds()
	if err != nil {
		return err
	}
	t := watchTree(leader, a.spec.Mark(), in.adopts, a.meter.group)
	if a.result.Ending = Exited; !t.reaped() {
		streams.watch()
		a.lasting()
		a.result.Ending = a.supervise(ctx, t, begin)
	}
	if a.result.Ending == Exited && ctx.Err() == nil {
		t.awaitEmpty(linger)
	}
	if a.result.Ending == Exited && a.spec.Batch != nil && ctx.Err() != nil { // Slurm signals the job as well, which may exit first
		a.result.Ending = Lost
		a.note("Slurm ended it, and does not say why")
	}
	if a.strays = !t.end(a.spec.Grace); a.strays {
		a.note("some of its processes could not be killed")
	}
	a.record(t, begin)
	return nil
}

// supervise waits until the command has exited or must be ended, and says which.
func (a *attempt) supervise(ctx context.Context, t *tree, begin time.Time) Ending {
	var limit <-chan time.Time
	if a.spec.limits().Time > 0 {
		limit = time.After(a.spec.limits().Time - time.Since(begin))
	}
	slowest := 500 * time.Millisecond
	if a.spec.limits().Memory > 0 && a.meter.method == BySampling {
		slowest = 200 * time.Millisecond
	}
	for pause := 10 * time.Millisecond; ; {
		select {
		case <-t.leaderGone:
			return Exited
		case <-a.cancelled:
			return Cancelled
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
		sampledAt, members := time.Now(), descendants()
		a.result.Partial = a.result.Partial || a.spec.Batch != nil && slices.ContainsFunc(members, func(p proc.Process) bool { return p.Name == "srun" })
		a.result.Blocked += time.Duration(proc.Blocked(members) * float64(pause))
		if a.meter.sample(members) {
			a.note(fmt.Sprintf("killed for using %s of memory; it asked for %s", units.Bytes(a.meter.peak), units.Bytes(a.spec.limits().Memory)))
			t.kill()
			return OutOfMemory
		}
		// Processes that share many gigabytes take long to sample, which slows them too.
		if pause = min(2*pause, slowest); !a.meter.suspect() {
			pause = max(pause, 5*time.Since(sampledAt))
		}
	}
}

func (a *attempt) record(t *tree, begin time.Time) {
	status, exitedAt, peak := t.outcome()
	a.result.Work = exitedAt.Sub(begin)
	total := usageOf(unix.RUSAGE_CHILDREN)
	a.result.CPU, a.result.Read, a.result.Written = total.CPU-a.before.CPU, total.Read-a.before.Read, total.Written-a.before.Written
	// A child's peak starts from its parent's at the fork, so a small one says nothing.
	if peak <= usageOf(unix.RUSAGE_SELF).Memory {
		peak = 0
	}
	a.result.Memory, a.result.Method = a.meter.finalPeak(peak), a.meter.method
	if a.result.Code = status.ExitStatus(); status.Signaled() {
		a.result.Code, a.result.Signal = 128+int(status.Signal()), unix.SignalName(status.Signal())
	}
	if cause, atLimit := a.meter.kernelKilled(); cause != "" {
		if a.note(cause); atLimit && a.result.Ending == Exited && a.result.Code != 0 {
			a.result.Ending, a.result.Memory = OutOfMemory, max(a.result.Memory, a.spec.limits().Memory)
		}
	}
}

func (a *attempt) note(words string) {
	a.result.Note = strings.TrimPrefix(a.result.Note+"; "+words, "; ")
}
