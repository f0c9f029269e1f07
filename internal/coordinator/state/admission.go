package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/coordinator/store"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// defaultRetryAfter is advised when nothing predicts when the queue will move.
const defaultRetryAfter = 30 * time.Second

// Admission carries out the commands that change a job: submit, retry, amend and cancel.
type Admission struct {
	*shared
	nodes   *Nodes
	jobs    *Jobs
	files   *Files
	queue   *Queue
	family  *Family
	planner interface {
		planner
		dispatch()
	}
	meter arrivalMeter
	views *Views
}

// Resolve returns a submission's options. The client needs them to know which files to capture.
func (ad *Admission) Resolve(sub clientapi.Submission) (clientapi.Resolution, error) {
	request, err := ad.resolveNew(sub)
	if err != nil {
		return clientapi.Resolution{}, err
	}
	return clientapi.Resolution{
		Options: request.Options, SensitivePaths: ad.table.SensitivePaths,
		DataNames: ad.table.DataNames(), Clusters: slices.ContainsFunc(ad.nodes.all(), (*node).isCluster),
		Inherited:   ad.files.inheritedPatterns(request),
		NoSensitive: ad.whyNoSensitive(request),
	}, nil
}

// Parents returns the jobs that a submission would come after. It leaves any error for Submit to report.
func (ad *Admission) Parents(sub clientapi.Submission) []job.ID {
	options, _ := ad.table.Resolve(typeName(sub.Type), sub.Flags)
	return parentIDs(options)
}

// resolveNew returns the request that a submission makes.
func (ad *Admission) resolveNew(sub clientapi.Submission) (*jobspec.Request, error) {
	resolved, err := ad.resolve(requestOf(sub), sub.Env)
	if err != nil {
		return nil, err
	}
	return resolved, ad.family.checkChild(resolved)
}

// draft returns the job that a submission would become.
func (ad *Admission) draft(sub clientapi.Submission) (*entry, error) {
	request, err := ad.resolveNew(sub)
	if err != nil {
		return nil, err
	}
	status := store.Status{
		Submitted: ad.now, Stamp: job.StampAt(ad.now),
		Run: store.Run{State: job.Queued, Attempt: 1, Queued: ad.now},
	}
	if len(request.Tasks) > 0 {
		status.Array = store.Array{Todo: request.Tasks, Attempt: 1}
	}
	return &entry{Job: store.Job{ID: ad.jobs.lastID() + 1, Request: request, Status: status}}, nil
}

// route returns where a draft would run if no other job were waiting.
func (ad *Admission) route(e *entry) route.Decision {
	return route.Decide(ad.planner.world().Swarm, e.whole().routable())
}

// Unshared reports whether a cluster that could otherwise run a job does not see its shared directory.
func (ad *Admission) Unshared(sub clientapi.Submission) (bool, error) {
	e, err := ad.draft(sub)
	if err != nil {
		return false, err
	}
	e.Request.Files.Travels = true
	return slices.ContainsFunc(ad.route(e).Verdicts, func(v route.Verdict) bool {
		n := ad.nodes.get(v.Node)
		return n.isCluster() && !v.Code.Never() && !n.shares(e.Request.Files.Site)
	}), nil
}

// Preview returns what Submit would decide, and changes nothing.
func (ad *Admission) Preview(sub clientapi.Submission) (clientapi.Receipt, error) {
	e, err := ad.draft(sub)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	decision, err := ad.decide(e)
	return clientapi.Receipt{Request: requestView(e.Request), Decision: decision}, err
}

// Repeated returns the job that an earlier copy of a submission became, without its decision.
func (ad *Admission) Repeated(sub clientapi.Submission) (clientapi.Receipt, bool) {
	e := ad.jobs.byToken[sub.Token]
	if e == nil {
		return clientapi.Receipt{}, false
	}
	return ad.receipt(e.whole(), e.Request, route.Decision{}), true
}

// Submit takes a new job. A job that no node can run is kept, as rejected. After an error, nothing is kept.
func (ad *Admission) Submit(sub clientapi.Submission) (clientapi.Receipt, error) {
	if len(sub.Argv) == 0 || strings.TrimSpace(sub.Argv[0]) == "" {
		return clientapi.Receipt{}, wire.Invalid.Errorf("the command is empty")
	}
	draft, err := ad.draft(sub)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	decision, err := ad.decide(draft)
	ad.meter.arrived(draft.whole())
	if err != nil {
		ad.meter.refused(draft.whole())
		return clientapi.Receipt{}, err
	}
	e := ad.jobs.create(draft.Job)
	ad.enqueue(e, decision)
	receipt := ad.receipt(e.whole(), e.Request, decision)
	receipt.Warning = cmp.Or(ad.family.warning(e), receipt.Warning)
	return receipt, nil
}

// Withdraw undoes a Submit that could not be saved. No node has heard of the job.
func (ad *Admission) Withdraw(id job.ID) {
	e := ad.jobs.get(id)
	ad.queue.stop(e.whole(), job.Cancelled, "withdrawn")
	ad.queue.forget(e)
}

// enqueue acts on the decision for a job that has just become queued.
func (ad *Admission) enqueue(e *entry, decision route.Decision) {
	ad.queue.enter(e, &decision)
	ad.planner.dispatch()
}

func (ad *Admission) receipt(u unit, r *jobspec.Request, decision route.Decision) clientapi.Receipt {
	receipt := clientapi.Receipt{Job: ad.views.row(u), Request: requestView(r), Decision: decision}
	if o := r.Options; o.Time > 0 && o.Signal.Before >= o.Time {
		receipt.Warning = fmt.Sprintf("its --signal comes %s before a time limit of only %s, so it is warned at its start",
			units.Duration(o.Signal.Before), units.Duration(o.Time))
	}
	return receipt
}

// decide returns what would become of a draft. An error means that it should be submitted again later.
func (ad *Admission) decide(e *entry) (route.Decision, error) {
	ad.planner.dispatch()
	decision, standing := ad.queue.preview(e, ad.planner.world())
	if decision.Action != route.Queue {
		return decision, nil
	}
	if limit := e.Request.Options.MaxWait; limit > 0 && standing.NotBefore > limit {
		wait := units.Duration(standing.NotBefore) + onlyIf(standing.Start == 0, " or more")
		return decision, tryLater(standing.NotBefore-limit,
			"it would wait about %s, which is over its max_wait of %s", wait, units.Duration(limit))
	}
	return decision, ad.checkQueueLength(e.Request.Type)
}

func (ad *Admission) checkQueueLength(jobType string) error {
	if total := ad.jobs.totalWaiting(); total >= ad.table.MaxQueued {
		return tryLater(ad.nextStart(""), "the queue is full, with %s waiting (max_queued)", text.Count(total, "job"))
	}
	return ad.checkLengthOfType(jobType)
}

func (ad *Admission) checkLengthOfType(jobType string) error {
	if limit, waiting := ad.table.Types[jobType].MaxQueued, ad.jobs.waiting[jobType]; limit != nil && waiting >= *limit {
		return tryLater(ad.nextStart(jobType),
			"the queue of %s is full, with %s waiting (max_queued)", jobType, text.Count(waiting, "job"))
	}
	return nil
}

// nextStart returns how soon a waiting job of this type will probably start. The type "" stands for any.
func (ad *Admission) nextStart(jobType string) time.Duration {
	var soonest time.Duration
	for id, standing := range ad.planner.currentStandings(false).byJob {
		if e := ad.jobs.get(id); e != nil && standing.Start > 0 && (jobType == "" || e.Request.Type == jobType) {
			soonest = min(cmp.Or(soonest, standing.Start), standing.Start)
		}
	}
	return cmp.Or(soonest, defaultRetryAfter)
}

func tryLater(after time.Duration, format string, args ...any) error {
	after = max(after.Round(time.Second), time.Second)
	message := fmt.Sprintf(format, args...) + "; retry after " + units.Duration(after)
	return &wire.Error{Kind: wire.TryLater, RetryAfter: after, Message: message}
}
