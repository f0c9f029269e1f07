package agent

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/agentapi"
	"hecate/internal/environ"
	"hecate/internal/job"
	"hecate/internal/joblog"
	"hecate/profile"
	"hecate/route"
)

// attempt is an accepted offer. The agent's mu guards the fields after done.
type attempt struct {
	agentapi.Offer
	dir string
	// cancelled ends when the attempt is to be killed.
	cancelled context.Context
	cancel    context.CancelFunc
	done      chan struct{}

	phase job.Phase
	// committed is set once its command may start. It cannot be recalled after that.
	committed bool
	startedAt time.Time
	process   exec.Process
	result    exec.Result
}

// admit makes the agent hold an offer's resources. The caller holds mu, as for drop and finish.
func (a *agent) admit(offer agentapi.Offer) *attempt {
	at := &attempt{Offer: offer, dir: a.dirOf(offer.Key), phase: job.Accepted, done: make(chan struct{})}
	at.cancelled, at.cancel = context.WithCancel(context.Background())
	a.attempts[at.Key], a.holding[at] = at, true
	a.holdsChanged(at)
	return at
}

func (a *agent) dirOf(key job.Key) string { return a.home.Path("jobs", filepath.Base(key.String())) }

// adopt notes whether an earlier agent started the attempt, and when.
func (at *attempt) adopt() {
	if began, ok := exec.Began(at.dir); ok {
		at.committed, at.phase, at.startedAt = true, job.Started, began
	}
}

func (a *agent) drop(at *attempt) {
	delete(a.attempts, at.Key)
	if a.holding[at] {
		delete(a.holding, at)
		a.holdsChanged(at)
		close(at.done)
	}
}

func (a *agent) finish(at *attempt, result exec.Result) {
	if !a.holding[at] {
		return
	}
	at.phase, at.result, at.process = job.Finished, result, nil
	a.account.ended(result)
	delete(a.holding, at)
	a.holdsChanged(at)
	close(at.done)
	a.touch(at)
}

// run sees an attempt through. If the agent stops first, the next one takes it up.
func (a *agent) run(at *attempt) {
	result, err := a.execute(at)
	if a.ctx.Err() != nil {
		return
	}
	if err != nil {
		result = exec.Result{Ending: exec.Exited, Code: 126, Note: "it could not be started: " + err.Error()}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if _, begun := exec.Began(at.dir); !begun && a.holding[at] {
		_ = os.MkdirAll(at.dir, 0o700)
		_ = exec.Record(at.dir, result) // so that a later agent does not start it after all
		at.startedAt = time.Time{}
	}
	a.finish(at, result)
}

func (a *agent) execute(at *attempt) (exec.Result, error) {
	a.advance(at, job.Staging)
	env := a.environment(at)
	if !a.commit(at) {
		return exec.Result{Ending: exec.Cancelled}, nil
	}
	spec := exec.Spec{
		Dir: at.dir, WorkDir: filepath.Join(at.dir, "work"), Argv: at.Argv, Env: env,
		TimeLimit: at.Time, MemoryLimit: at.Memory, Grace: route.Grace,
	}
	if err := os.MkdirAll(spec.WorkDir, 0o700); err != nil {
		return exec.Result{}, err
	}
	process, err := a.executors[at.Executor].Start(a.ctx, spec)
	if err != nil {
		return exec.Result{}, err
	}
	a.mu.Lock()
	at.process = process
	a.mu.Unlock()
	a.advance(at, job.Started)
	defer context.AfterFunc(at.cancelled, process.Cancel)()
	return process.Wait(a.ctx)
}

// commit passes the point up to which an attempt can be recalled, unless it has been.
func (a *agent) commit(at *attempt) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	at.committed = at.committed || at.cancelled.Err() == nil && a.ctx.Err() == nil
	return at.committed
}

func (a *agent) advance(at *attempt, phase job.Phase) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if phase == job.Started && at.startedAt.IsZero() {
		at.startedAt = time.Now()
	}
	if !at.phase.Begun() {
		at.phase = phase
	}
	a.touch(at)
}

// environment is the login's, then the job's, then the cards that it may see.
func (a *agent) environment(at *attempt) environ.Env {
	env := a.login.env(a.ctx).With(at.Env...)
	a.mu.Lock()
	defer a.mu.Unlock()
	return env.With(visibleCards(a.facts.Host.GPUs, at.Cards)...)
}

// visibleCards hides every card of the node but those that are assigned.
func visibleCards(all []profile.GPU, assigned []string) (env []string) {
	for variable, api := range map[string]string{"CUDA_VISIBLE_DEVICES": "cuda", "ROCR_VISIBLE_DEVICES": "rocm"} {
		var visible []string
		present := false
		for _, card := range all {
			if string(card.API) != api {
				continue
			}
			if present = true; slices.Contains(assigned, card.UUID) {
				visible = append(visible, card.UUID)
			}
		}
		if present {
			env = append(env, variable+"="+strings.Join(visible, ","))
		}
	}
	return env
}

// status describes the attempt, but for its log. The caller holds mu.
func (at *attempt) status() agentapi.Status {
	status := agentapi.Status{Key: at.Key, Phase: at.phase}
	if !at.startedAt.IsZero() {
		status.Elapsed = max(1, time.Since(at.startedAt))
	}
	if at.phase == job.Finished {
		status.Result = new(at.result)
	}
	return status
}

// tidy removes what a released attempt leaves that nobody could want.
func (at *attempt) tidy() {
	err := os.Remove(filepath.Join(at.dir, "work")) // fails if the job wrote anything
	if (err == nil || os.IsNotExist(err)) && joblog.Size(at.dir) == 0 {
		_ = os.RemoveAll(at.dir)
	}
}
