package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// LoadTests runs one load test at a time. Its jobs go through the queue like any other, but they appear in no list
// and no history, and are forgotten as they end.
type LoadTests struct {
	*shared
	effects   *Effects
	jobs      *Jobs
	stats     *Stats
	results   resultsReader
	submitter submitter

	// latest is the running load test, or the last one, or nil.
	latest *loadTest
}

// submitter is what a load test needs of Admission.
type submitter interface {
	draft(clientapi.Submission) (*entry, error)
	route(draft *entry) route.Decision
	Submit(clientapi.Submission) (clientapi.Receipt, error)
	cancel(unit)
}

type loadTest struct {
	capacity.LoadTest
	submission clientapi.Submission

	// These describe the latest step. due holds when each job that has not ended was due, and is nil between steps.
	began   time.Time
	latency capacity.Histogram
	due     map[job.ID]time.Time
}

func (t *loadTest) step() *capacity.Step { return &t.Steps[len(t.Steps)-1] }

func (lt *LoadTests) running() bool { return lt.latest != nil && !lt.latest.Over }

// Begin starts a load test, unless the decision that it returns is a rejection. End must follow if it does start.
func (lt *LoadTests) Begin(r clientapi.LoadRequest) (route.Decision, error) {
	if lt.running() {
		return route.Decision{}, wire.TryLater.Errorf("a load test is running already, and two would measure each other")
	}
	e, err := lt.submitter.draft(r.Submission)
	if err != nil {
		return route.Decision{}, err
	}
	r.SLO = cmp.Or(r.SLO, lt.stats.slo(e.Request.Type))
	if r.SLO == 0 {
		return route.Decision{}, wire.Invalid.Errorf(
			"say how long a job may take, as in --slo 500ms, or give its type an slo in the table")
	}
	decision := lt.submitter.route(e)
	if decision.Action == route.Reject {
		return decision, nil
	}
	r.Command, r.Began = e.Request.Command(), lt.now
	r.Submission.LoadTest = true
	lt.latest = &loadTest{LoadTest: r.LoadTest, submission: r.Submission}
	lt.stats.loadTest.slo, lt.stats.loadTest.options = r.SLO, e.Request.Options
	lt.effects.showOverview()
	return decision, nil
}

// BeginStep starts counting for the next rate, and returns the time that it counts from.
func (lt *LoadTests) BeginStep() time.Time {
	t := lt.latest
	t.Steps = append(t.Steps, capacity.Step{Offered: t.Rates[len(t.Steps)]})
	t.began, t.latency, t.due = lt.now, capacity.Histogram{}, map[job.ID]time.Time{}
	return lt.now
}

// Offer submits one job. Its latency counts from when it was due, however late it is submitted.
func (lt *LoadTests) Offer(due time.Time) {
	t, id := lt.latest, lt.jobs.lastID()+1
	step := t.step()
	step.Sent++
	step.Sending = lt.now.Sub(t.began)
	t.due[id] = due // first, since the job may end within Submit
	if _, err := lt.submitter.Submit(t.submission); err != nil {
		delete(t.due, id)
		step.Refused++
		step.FirstError = cmp.Or(step.FirstError, err.Error())
	}
}

// count records how a load test's job ended.
func (lt *LoadTests) count(e *entry) {
	t := lt.latest
	if t == nil || t.due[e.ID].IsZero() {
		return
	}
	step, latency := t.step(), lt.now.Sub(t.due[e.ID])
	delete(t.due, e.ID)
	switch e.State {
	case job.Expired:
		step.Expired++
		return
	case job.Rejected:
		step.Refused++
		step.FirstError = cmp.Or(step.FirstError, e.Reason)
		return
	case job.Done:
		step.Succeeded++
		if latency <= t.SLO {
			step.Good++
		}
	case job.Cancelled:
		step.Unfinished++
	default:
		step.Failed++
		step.FirstError = cmp.Or(step.FirstError, "on "+e.Node+", "+e.Reason)
	}
	t.latency.Add(latency)
	step.Span = lt.now.Sub(t.began)
}

// Outstanding returns how many jobs of the current step have not ended.
func (lt *LoadTests) Outstanding() int { return len(lt.latest.due) }

// EndStep cancels what is left of a step.
func (lt *LoadTests) EndStep() {
	lt.cancelJobs()
	t := lt.latest
	step := t.step()
	step.Sending, step.Span = max(step.Sending, t.Length), max(step.Span, t.Length)
	step.Latency = t.latency.Summary()
	t.due = nil
}

// End cancels what is left of the load test. A step that was cut short does not count.
func (lt *LoadTests) End() {
	t := lt.latest
	if t.due != nil {
		t.Steps, t.due = t.Steps[:len(t.Steps)-1], nil
	}
	t.Over = true
	lt.effects.showOverview()
	lt.cancelJobs()
}

func (lt *LoadTests) cancelJobs() {
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(lt.jobs.ofLoadTests))) {
		lt.submitter.cancel(lt.jobs.get(id).whole())
	}
}

// Stopping reports whether a job of a load test still keeps a connected node busy.
func (lt *LoadTests) Stopping() bool {
	for _, e := range lt.jobs.ofLoadTests {
		if lt.results.windingDown(e) {
			return true
		}
	}
	return false
}

// endedJobs returns the jobs that can be forgotten.
func (lt *LoadTests) endedJobs() (ended []*entry) {
	for _, e := range lt.jobs.ofLoadTests {
		if e.over() && len(e.attempts) == 0 {
			ended = append(ended, e)
		}
	}
	return ended
}

// Latest returns a copy of the running load test or of the last one, or nil.
func (lt *LoadTests) Latest() *capacity.LoadTest {
	t := lt.latest
	if t == nil {
		return nil
	}
	ramp := t.LoadTest
	ramp.Steps = slices.Clone(t.Steps)
	if t.due != nil {
		step, elapsed := &ramp.Steps[len(ramp.Steps)-1], lt.now.Sub(t.began)
		step.Sending, step.Span = max(step.Sending, min(elapsed, t.Length)), elapsed
		step.Latency = t.latency.Summary()
	}
	return &ramp
}
