package exec

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
)

const (
	// localFileDelay is how long a local file system may take to show what a job wrote. A network file system may
	// answer from its cache for a minute.
	localFileDelay   = 10 * time.Second
	networkFileDelay = 75 * time.Second
	// signalCauseWait is how long a result that shows a signal waits for Slurm to say whether it sent the signal.
	signalCauseWait = 45 * time.Second
)

// scan reads the pieces' event directories, to find tasks that have begun or ended.
func (s *Slurm) scan() {
	var pieces []*piece
	s.locked(func() { pieces = slices.Collect(maps.Values(s.pieces)) })
	for _, p := range pieces {
		files, _ := os.ReadDir(filepath.Join(p.dir, keeper.Events))
		events := map[string]bool{}
		for _, file := range files {
			events[file.Name()] = true
		}
		s.locked(func() {
			for index, t := range p.tasks {
				if events[index+keeper.Begun] && !t.begun {
					t.begin()
				}
				if events[index+keeper.Ended] || !t.goneAt.IsZero() {
					s.conclude(t)
				}
			}
		})
	}
}

// loggedState returns why Slurm ended the task, if Slurm wrote that to the task's output file.
func (t *task) loggedState() slurm.State {
	output, _ := os.ReadFile(t.piece.output(t.index))
	return slurm.Noticed(output)
}

// conclude ends a task whose keeper has ended, or that Slurm is done with. It does nothing while the outcome is still
// uncertain, and the next scan calls it again.
func (s *Slurm) conclude(t *task) {
	statedir.Refresh(filepath.Dir(t.spec.Dir))
	statedir.Refresh(t.spec.Dir)
	result, recorded := Recorded(t.spec.Dir)
	if _, begun := Began(t.spec.Dir); begun && !t.begun {
		t.begin()
	}
	if recorded && !result.Log.VisibleIn(t.spec.Dir) {
		t.endedAt = cmp.Or(t.endedAt, time.Now())
		if time.Since(t.endedAt) < networkFileDelay {
			return
		}
		result.Note = strings.TrimPrefix(result.Note+"; the end of its output has not reached the login host", "; ")
	}
	state := t.loggedState()
	if state != slurm.OutOfMemory { // squeue may report an out-of-memory kill as a plain failure
		state = cmp.Or(t.state, state)
	}
	var final bool
	if recorded {
		result, final = s.reviseResult(t, result, state)
	} else {
		result, final = t.inferResult(state)
	}
	if final {
		s.end(t, result)
	}
}

// reviseResult corrects a keeper's result with Slurm's state. Slurm ends a job by signals, and the keeper cannot tell
// those from the job's own. final is false while Slurm's state is still awaited.
func (s *Slurm) reviseResult(t *task, result Result, state slurm.State) (_ Result, final bool) {
	signalled := result.Ending == Lost || result.Ending == Exited && result.Code > 128
	switch {
	case (signalled || result.Ending == Exited && state == slurm.Cancelled) && keeper.CancelRequested(t.spec.Dir):
		result.Ending, result.Note = Cancelled, ""
		return result, true
	case signalled && (state == "" || state == slurm.Cancelled) && t.goneAt.IsZero():
		if t.signalledAt.IsZero() {
			t.signalledAt = time.Now()
			s.pollSoon()
		}
		if time.Since(t.signalledAt) < signalCauseWait {
			return Result{}, false
		}
	case !signalled && (result.Ending != Exited || result.Code == 0): // a success, or the keeper knows the cause
		return result, true
	}
	return withSlurmCause(result, state), true
}

// inferResult returns the result of a task whose keeper recorded none. final is false while one may still appear.
func (t *task) inferResult(state slurm.State) (_ Result, final bool) {
	if t.goneAt.IsZero() || time.Since(t.goneAt) < t.resultWait(state) {
		return Result{}, false
	}
	if keeper.PreventStart(t.spec.Dir) {
		return t.unstartedResult(state), true
	}
	// Slurm kills orphans itself, unless it tracks processes only by parent. This helps if the job ran on this machine.
	killOrphans(t.spec)
	return withSlurmCause(Result{Ending: Lost, Note: "its keeper died before it ended"}, state), true
}

// resultWait returns how long to look for a keeper's result after Slurm is done with the task.
func (t *task) resultWait(state slurm.State) time.Duration {
	switch {
	case statedir.OnNetwork(t.spec.Batch.Stage):
		return networkFileDelay
	case state == "" || state == slurm.Completed:
		return localFileDelay
	}
	return 0
}

// withSlurmCause sets a result's ending and note from Slurm's state, if that shows that Slurm ended the task.
func withSlurmCause(r Result, state slurm.State) Result {
	if r.Ending == Lost && (state == slurm.OutOfMemory || state == slurm.Preempted) { // it was killed with its keeper
		r.Code = cmp.Or(r.Code, 128+int(syscall.SIGKILL))
	}
	switch state {
	case slurm.Timeout, slurm.Deadline:
		r.Ending, r.Note = TimedOut, "Slurm ended it"
	case slurm.OutOfMemory:
		r.Ending = OutOfMemory
		r.Note = "Slurm killed it for using more memory than it was given; ask for more with --mem"
	case slurm.Preempted:
		r.Ending, r.Note = Preempted, "Slurm preempted it"
	case slurm.NodeFail, slurm.BootFail:
		r.Ending, r.Note = Lost, "its compute node failed"
	case slurm.Cancelled:
		r.Ending, r.Note = Cancelled, "by scancel, outside hecate"
	default:
	}
	return r
}

// unstartedResult returns the result of a task that left Slurm's queue before any keeper claimed it.
func (t *task) unstartedResult(state slurm.State) Result {
	output, _ := os.ReadFile(t.piece.output(t.index))
	if state == "" && len(output) == 0 {
		return Result{Ending: Cancelled, Note: "it left Slurm's queue without having started"}
	}
	advice := "compute nodes may not see " + t.spec.Batch.Stage + "; set stage_dir to a directory that they can see"
	said := cmp.Or(text.Clip(text.LastLine(string(output)), 200), advice)
	return withSlurmCause(Result{Ending: Exited, Code: 126, Note: "it could not be started: " + said}, state)
}
