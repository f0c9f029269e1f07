package exec

import (
	"cmp"
	"context"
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
	// The pause between squeues grows by half from the least to the most.
	leastPoll = 2 * time.Second
	mostPoll  = time.Minute
	// certainty is how many squeues must lack a piece whose submission went unanswered, before it is submitted again.
	certainty = 2
	// settling is how long a local file system may take to show what a job wrote. A network file system
	// may answer from its cache for a minute.
	settling        = 10 * time.Second
	networkSettling = 75 * time.Second
	// doubting is how long a keeper's result waits for Slurm to say whether it was behind it.
	doubting = 45 * time.Second
)

// pollSoon starts the back-off afresh.
func (s *Slurm) pollSoon() {
	s.pollPause = leastPoll
	if soonest := slices.MaxFunc([]time.Time{s.polledAt.Add(leastPoll), time.Now().Add(beat)}, time.Time.Compare); s.pollAt.IsZero() || soonest.Before(s.pollAt) {
		s.pollAt = soonest
	}
}

func (s *Slurm) poll(ctx context.Context) {
	var asked []*task
	s.locked(func() {
		if len(s.pieces) == 0 {
			s.pollAt = time.Time{}
		} else if !time.Now().Before(s.pollAt) {
			asked = slices.DeleteFunc(slices.Collect(maps.Values(s.tasks)), func(t *task) bool { return t.piece == nil })
		}
	})
	if len(asked) == 0 || slurm.Submitting(s.lock) {
		return
	}
	entries, err := s.client.Queue(ctx)
	var forgotten []*task
	s.locked(func() {
		s.polledAt, s.pollAt, s.pollPause = time.Now(), time.Now().Add(s.pollPause), min(s.pollPause*3/2, mostPoll)
		asked = slices.DeleteFunc(asked, func(t *task) bool { return t.piece == nil })
		if err == nil {
			forgotten = s.heed(entries, asked)
			return
		}
		for _, t := range asked {
			if !t.begun {
				t.hold(unanswered(err.Error()), time.Time{})
			}
		}
	})
	for _, t := range forgotten[:min(len(forgotten), 10)] { // where there is accounting, it must not be flooded either
		var id string
		s.locked(func() { id = t.id() })
		state := s.client.Accounted(ctx, id)
		s.locked(func() { t.state = state })
	}
}

// heed takes what squeue said of some tasks. It returns those that Slurm has just been found to have forgotten, with nothing known of their end.
func (s *Slurm) heed(entries []slurm.Entry, asked []*task) (forgotten []*task) {
	listed, pieces := map[[2]string]slurm.Entry{}, map[*piece]bool{}
	for _, e := range entries {
		p := s.pieces[filepath.Dir(e.Script)]
		if listed[[2]string{e.Job, cmp.Or(e.Index, keeper.PlainIndex)}] = e; p != nil && p.id == "" {
			s.accept(p, e.Job)
		} else if s.strays[e.Script] && !e.State.Ended() {
			s.unwanted = append(s.unwanted, e.Job)
			delete(s.strays, e.Script)
		}
	}
	for _, t := range asked {
		switch e, found := listed[[2]string{t.piece.id, t.index}]; {
		case t.piece.id == "":
			pieces[t.piece] = true
		case e.State.Ended():
			t.state, t.goneAt = e.State, cmp.Or(t.goneAt, time.Now())
		case !found && t.goneAt.IsZero():
			if t.goneAt = time.Now(); s.noticed(t) == "" {
				forgotten = append(forgotten, t)
			}
		case e.State == "PENDING" && !t.begun:
			t.hold(slurm.Explain(e.Reason), e.Start)
		case found && !t.begun:
			t.hold("it is starting", time.Time{})
		}
	}
	idle := !slices.ContainsFunc(entries, func(e slurm.Entry) bool { return !e.State.Ended() })
	for p := range pieces {
		if !s.refuseForGood(p, idle) {
			s.doubt(p)
		}
	}
	return forgotten
}

// doubt deals with a piece that Slurm neither lists nor is known to have taken. Its tasks are submitted again, unless they have run.
func (s *Slurm) doubt(p *piece) {
	if id := slurm.Submitted(p.dir, false).ID; id != "" {
		s.accept(p, id)
		return
	} else if p.misses++; p.misses < certainty {
		return
	}
	for _, t := range slices.Collect(maps.Values(p.tasks)) {
		if _, begun := Began(t.spec.Dir); begun {
			t.goneAt = cmp.Or(t.goneAt, time.Now())
		} else {
			s.leavePiece(t)
		}
	}
}

// scan looks at the directories of pieces, for tasks that have begun or ended.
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

// noticed returns why Slurm ended a task, if it wrote that to the task's output.
func (s *Slurm) noticed(t *task) slurm.State {
	output, _ := os.ReadFile(t.piece.output(t.index))
	return slurm.Noticed(output)
}

// conclude ends a task whose keeper has ended, or that Slurm is done with, once enough is known of how.
func (s *Slurm) conclude(t *task) {
	statedir.Refresh(filepath.Dir(t.spec.Dir))
	statedir.Refresh(t.spec.Dir)
	result, recorded := Recorded(t.spec.Dir)
	if _, begun := Began(t.spec.Dir); begun && !t.begun {
		t.begin()
	}
	if recorded && !result.Log.Shows(t.spec.Dir) {
		if t.endedAt = cmp.Or(t.endedAt, time.Now()); time.Since(t.endedAt) < networkSettling {
			return
		}
		result.Note = strings.TrimPrefix(result.Note+"; the end of its output has not reached the login host", "; ")
	}
	state := s.noticed(t)
	if state != slurm.OutOfMemory { // which Slurm may go on to call a mere failure
		state = cmp.Or(t.state, state)
	}
	// Slurm ends a job by signals, which its keeper may take for the job's own.
	signalled := result.Ending == Lost || result.Ending == Exited && result.Code > 128
	switch {
	case recorded && (signalled || result.Ending == Exited && state == slurm.Cancelled) && keeper.CancelRequested(t.spec.Dir):
		result.Ending, result.Note = Cancelled, ""
	case recorded && signalled && (state == "" || state == slurm.Cancelled) && t.goneAt.IsZero():
		if t.doubted.IsZero() {
			t.doubted = time.Now()
			s.pollSoon()
		}
		if time.Since(t.doubted) < doubting {
			return
		}
		result = blame(result, state)
	case recorded && !signalled && (result.Ending != Exited || result.Code == 0):
	case recorded:
		result = blame(result, state)
	case t.goneAt.IsZero() || time.Since(t.goneAt) < t.patience(state):
		return
	case !keeper.Forestall(t.spec.Dir):
		killOrphans(t.spec) // Slurm sees to that, unless it tracks by parent alone; this helps where it runs jobs on this machine
		result = blame(Result{Ending: Lost, Note: "its keeper died before it ended"}, state)
	default:
		result = s.unstarted(t, state)
	}
	s.end(t, result)
}

// patience returns how long to look for a keeper's result after Slurm is done with the task.
func (t *task) patience(state slurm.State) time.Duration {
	switch {
	case statedir.OnNetwork(t.spec.Batch.Stage):
		return networkSettling
	case state == "" || state == slurm.Completed:
		return settling
	}
	return 0
}

// blame puts a result down to Slurm, if that is what ended it.
func blame(r Result, state slurm.State) Result {
	if r.Ending == Lost && (state == slurm.OutOfMemory || state == slurm.Preempted) { // it was killed with its keeper
		r.Code = cmp.Or(r.Code, 128+int(syscall.SIGKILL))
	}
	switch state {
	case slurm.Timeout, slurm.Deadline:
		r.Ending, r.Note = TimedOut, "Slurm ended it"
	case slurm.OutOfMemory:
		r.Ending, r.Note = OutOfMemory, "Slurm killed it for using more memory than it was given; ask for more with --mem"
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

// unstarted returns the result of a task that left Slurm's queue with no keeper having claimed it.
func (s *Slurm) unstarted(t *task, state slurm.State) Result {
	output, _ := os.ReadFile(t.piece.output(t.index))
	if state == "" && len(output) == 0 {
		return Result{Ending: Cancelled, Note: "it left Slurm's queue without having started"}
	}
	said := cmp.Or(text.Clip(text.LastLine(string(output)), 200), "compute nodes may not see "+t.spec.Batch.Stage+"; set stage_dir to a directory that they do")
	return blame(Result{Ending: Exited, Code: 126, Note: "it could not be started: " + said}, state)
}
