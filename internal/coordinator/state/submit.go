package state

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/coordinator/scheduler"
	"hecate/internal/coordinator/store"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

const (
	// maxRequest bounds a command with its variables, in bytes. Systems refuse to start much more.
	maxRequest = 1 << 20
	// defaultRetryAfter is advised when nothing tells when the queue will move.
	defaultRetryAfter = 30 * time.Second
)

// resolve checks a request against the table and the swarm, and fills in its options.
func (s *State) resolve(r jobspec.Request, env environ.Env) (*jobspec.Request, error) {
	if s.tableError != "" {
		return nil, wire.Invalid.Errorf("%s", s.tableError)
	}
	r.Type = cmp.Or(strings.ToLower(strings.TrimSpace(r.Type)), route.DefaultType)
	wasSensitive := r.Options.Sensitive
	var err error
	if r.Options, err = s.table.Resolve(r.Type, r.Flags); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	r.Options.Sensitive = r.Options.Sensitive || wasSensitive || s.protects(&r)
	if err := cmp.Or(inherit(&r, env), s.checkNames(&r), checkSize(&r), r.Options.CheckCardVariables()); err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	return &r, nil
}

// inherit keeps the submitter's variables that the job names. A retry keeps the first submitter's.
func inherit(r *jobspec.Request, env environ.Env) error {
	known := env.With(r.Inherited...)
	if !r.TakesEnvironment() {
		r.Inherited = nil
	} else if r.Inherited == nil {
		r.Inherited = sbatch.Inherited(env)
	}
	for _, name := range r.Options.Env {
		if value, set := known.Lookup(name); set {
			r.Inherited = r.Inherited.With(name + "=" + value)
		} else if slices.Contains(r.Flags, route.Setting{Key: "env", Value: name}) && !strings.Contains(name, "=") {
			return fmt.Errorf("--env: %s is not set here; write %[1]s=VALUE", name)
		}
	}
	return nil
}

// checkNames refuses flags that name what does not exist. A type's prefer may: it is only an order.
func (s *State) checkNames(r *jobspec.Request) error {
	flags, _ := route.Options{}.With(r.Flags...)                // they have been applied once already
	for _, name := range append(flags.Prefer, r.Options.Node) { // a script's --exclude may name a cluster's nodes
		if _, err := s.find(name); name != "" && err != nil {
			return err
		}
	}
	for _, id := range r.Options.Parents() {
		if _, err := s.findUnit(job.ID(id).Ref()); err != nil {
			return fmt.Errorf("it cannot come after that: %w", err)
		}
	}
	return nil
}

func checkSize(r *jobspec.Request) error {
	size := 0
	for _, word := range slices.Concat(r.Argv, r.Options.Env, r.Inherited) {
		if size += len(word) + 1; strings.Contains(word, "\x00") {
			return fmt.Errorf("the command holds a NUL byte")
		}
	}
	if size > maxRequest {
		return fmt.Errorf("the command and its variables are %s over the limit of %s", units.Bytes(int64(size-maxRequest)), units.Bytes(maxRequest))
	}
	return nil
}

func requestOf(sub clientapi.Submission) jobspec.Request {
	return jobspec.Request{Type: sub.Type, Argv: sub.Argv, Dir: sub.Dir, RealDir: sub.RealDir, Flags: sub.Flags, Payload: sub.Payload}
}

// Resolve returns a submission's options, before its files have been captured.
func (s *State) Resolve(sub clientapi.Submission) (clientapi.Resolution, error) {
	request, err := s.resolve(requestOf(sub), sub.Env)
	if err != nil {
		return clientapi.Resolution{}, err
	}
	return clientapi.Resolution{
		Options: request.Options, SensitivePaths: s.table.SensitivePaths, Clusters: len(s.clusters) > 0, Inherited: s.inheritedPatterns(request),
	}, nil
}

// decide returns what becomes of a job that is not in the queue, or refuses it for now.
func (s *State) decide(e *entry) (route.Decision, error) {
	s.Settle()
	options := e.Request.Options
	d, standing := s.queue.Preview(s.world(), scheduler.Entry{ID: e.ID, Job: s.probing(e.whole()), Count: 1}, options.MaxWait > 0)
	if parent, why := s.doomedBy(e); parent != nil && d.Action != route.Reject {
		return route.Decision{Action: route.Reject, Basis: d.Basis, Type: d.Type, Why: why}, nil
	}
	if held := s.holdReason(e); held != "" && d.Action != route.Reject {
		d, standing = route.Decision{Action: route.Queue, Basis: d.Basis, Type: d.Type, Why: held}, scheduler.Standing{}
	}
	if d.Action != route.Queue {
		return d, nil
	}
	if options.MaxWait > 0 && standing.NotBefore > options.MaxWait {
		return d, tryLater(standing.NotBefore-options.MaxWait, "it would wait about %s%s, which is over its max_wait of %s",
			units.Duration(standing.NotBefore), when(standing.Start == 0, " or more"), units.Duration(options.MaxWait))
	}
	return d, s.checkRoom(e.Request.Type)
}

func (s *State) checkRoom(jobType string) error {
	total := 0
	for _, count := range s.waiting {
		total += count
	}
	if total >= s.table.MaxQueued {
		return tryLater(s.nextStart(""), "the queue is full, with %s waiting (max_queued)", text.Count(total, "job"))
	}
	if limit := s.table.Types[jobType].MaxQueued; limit != nil && s.waiting[jobType] >= *limit {
		return tryLater(s.nextStart(jobType), "the queue of %s is full, with %s waiting (max_queued)", jobType, text.Count(s.waiting[jobType], "job"))
	}
	return nil
}

// nextStart returns when a waiting job of this type, or of any, will probably leave the queue.
func (s *State) nextStart(jobType string) time.Duration {
	var soonest time.Duration
	for id, standing := range s.currentStandings(false) {
		if e := s.jobs[id]; e != nil && standing.Start > 0 && (jobType == "" || e.Request.Type == jobType) {
			soonest = min(cmp.Or(soonest, standing.Start), standing.Start)
		}
	}
	return cmp.Or(soonest, defaultRetryAfter)
}

func tryLater(after time.Duration, format string, args ...any) error {
	after = max(after.Round(time.Second), time.Second)
	return &wire.Error{Kind: wire.TryLater, RetryAfter: after, Message: fmt.Sprintf(format, args...) + "; retry after " + units.Duration(after)}
}

func (s *State) draft(sub clientapi.Submission) (*entry, error) {
	request, err := s.resolve(requestOf(sub), sub.Env)
	if err != nil {
		return nil, err
	}
	run := store.Run{State: job.Queued, Attempt: 1, Queued: s.now}
	status := store.Status{Submitted: s.now, Stamp: job.StampAt(s.now), Run: run}
	if len(request.Tasks) > 0 {
		status.Array = store.Array{Todo: request.Tasks, Attempt: 1}
	}
	return &entry{Job: store.Job{ID: s.meta.LastJob + 1, Request: request, Status: status}}, nil
}

// Preview returns what Submit would decide, and changes nothing.
func (s *State) Preview(sub clientapi.Submission) (clientapi.Receipt, error) {
	e, err := s.draft(sub)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	d, err := s.decide(e)
	return clientapi.Receipt{Request: viewRequest(e.Request), Decision: d}, err
}

// Submit takes a new job. One that no node can run is kept, as rejected; after an error nothing is.
func (s *State) Submit(sub clientapi.Submission) (clientapi.Receipt, error) {
	if strings.TrimSpace(strings.Join(sub.Argv[:min(1, len(sub.Argv))], "")) == "" {
		return clientapi.Receipt{}, wire.Invalid.Errorf("the command is empty")
	}
	e, err := s.draft(sub)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	d, err := s.decide(e)
	if s.arrive(e.whole()); err != nil {
		s.ledger.Drop(e.label(), e.whole().unstarted(), capacity.Refused)
		return clientapi.Receipt{}, err
	}
	e = s.insertJob(e.Job)
	s.meta.LastJob, s.pending.meta, s.pending.requests[e.ID] = e.ID, true, true
	return s.enqueue(e, d), nil
}

// enqueue acts on the decision for a job that has just become queued.
func (s *State) enqueue(e *entry, d route.Decision) clientapi.Receipt {
	s.listen(e)
	s.saveJob(e)
	if parent, _ := s.doomedBy(e); d.Action == route.Reject && parent == nil {
		s.reject(e, &d)
	} else if s.review(e); d.Action == route.Reject {
		s.pending.decisions[e.ID] = &d
	}
	s.Settle()
	return clientapi.Receipt{Job: s.viewJob(e.whole()), Request: viewRequest(e.Request), Decision: d}
}

// Withdraw undoes a Submit that could not be saved. Nothing of it has been sent.
func (s *State) Withdraw(id job.ID) {
	e := s.jobs[id]
	s.stop(e.whole(), job.Cancelled, "withdrawn")
	s.forget(e)
	s.order = slices.DeleteFunc(s.order, func(other job.ID) bool { return other == id })
}
