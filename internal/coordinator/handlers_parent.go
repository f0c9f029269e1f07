package coordinator

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// parentHandlers answers the calls of one running job. That job may submit jobs, and see, wait for and cancel its own
// descendants. Each call passes a guard, which checks or corrects the request, and then goes to the usual handler.
type parentHandlers struct {
	loop   *loop
	parent state.Parent

	greet  greetHandlers
	submit submitHandlers
	jobs   jobHandlers
	logs   logHandlers
	files  fileHandlers
}

func (h parentHandlers) register(s *wire.Server) {
	s.Refusal = "a job can only submit jobs, and see, wait for and cancel its own descendants"
	h.registerSubmitting(s)
	h.registerFollowing(s)
	h.registerFiles(s)
	h.registerRecords(s)
}

// registerRecords also lets a job act on itself and on its own array, as scripts for Slurm do.
func (h parentHandlers) registerRecords(s *wire.Server) {
	answer(h, s, clientapi.Machines, h.jobs.machines, nil)
	serve(h, s, clientapi.Records, h.jobs.records, func(_ context.Context, q *clientapi.RecordQuery) error {
		q.Of = &h.parent.Key.Ref
		return nil
	})
	answer(h, s, clientapi.Control, h.jobs.control, func(ctx context.Context, r *clientapi.ControlRequest) error {
		if r.Ref.Job == h.parent.Key.Job {
			return nil
		}
		return h.checkDescendants(ctx, r.Ref)
	})
	answer(h, s, clientapi.Amend, h.submit.amend, func(ctx context.Context, a *clientapi.Amendment) error {
		if a.Type != "" || slices.ContainsFunc(a.Flags, func(flag route.Setting) bool { return flag.Key != "hold" }) {
			return wire.Invalid.Errorf("a job can hold and release its descendants, and change nothing else of them")
		}
		return h.checkDescendants(ctx, a.Ref)
	})
}

func (h parentHandlers) registerSubmitting(s *wire.Server) {
	answer(h, s, clientapi.Greet, h.greet.greet, func(_ context.Context, g *clientapi.Greeting) error {
		*g = clientapi.Greeting{}
		return nil
	})
	answer(h, s, clientapi.Resolve, h.greet.resolve, func(ctx context.Context, r *clientapi.ResolveRequest) error {
		r.Greeting = clientapi.Greeting{}
		return h.adopt(ctx, &r.Submission)
	})
	answer(h, s, clientapi.Witness, h.submit.links.witness, nil)
	answer(h, s, clientapi.Unshared, h.submit.unshared, h.adopt)
	answer(h, s, clientapi.Route, h.submit.route, h.adopt)
	answer(h, s, clientapi.Submit, h.submit.submit, h.adopt)
	serve(h, s, clientapi.Upload, h.submit.transfers.receive, nil)
	answer(h, s, clientapi.Cancel, h.submit.cancel, func(ctx context.Context, refs *[]job.Ref) error {
		return h.checkDescendants(ctx, *refs...)
	})
}

func (h parentHandlers) registerFollowing(s *wire.Server) {
	narrow := func(ctx context.Context, q *clientapi.JobQuery) error {
		if q.Under = &h.parent.Key.Ref; q.Ref != nil {
			return h.checkDescendants(ctx, *q.Ref)
		}
		return nil
	}
	serve(h, s, clientapi.Jobs, h.jobs.jobs, narrow)
	serve(h, s, clientapi.Listing, h.jobs.listing, narrow)
	answer(h, s, clientapi.Show, h.jobs.show, func(ctx context.Context, ref *job.Ref) error {
		if ref.Covers(h.parent.Key.Ref) { // a job may look at itself
			return nil
		}
		return h.checkDescendants(ctx, *ref)
	})
	serveWaiting(h, s, clientapi.Follow, h.jobs.follow, func(ref job.Ref) (job.Ref, bool) { return ref, true })
	serveWaiting(h, s, clientapi.Log, h.logs.log, func(r clientapi.LogRequest) (job.Ref, bool) { return r.Ref, r.Follow })
	serveWaiting(h, s, clientapi.Ended, h.jobs.ended, func(r clientapi.EndedRequest) (job.Ref, bool) {
		return r.Job.Ref(), r.Follow
	})
	clientapi.Channel.Serve(s, func(ctx context.Context, r channel.Request) (io.ReadWriteCloser, error) {
		if _, err := admit(ctx, h, r.Key.Ref, about(h, func(ref job.Ref) job.Ref { return ref })); err != nil {
			return nil, err
		}
		return h.logs.openChannel(ctx, r)
	})
}

func (h parentHandlers) registerFiles(s *wire.Server) {
	ofFile := about(h, func(r clientapi.FileRequest) job.Ref { return r.Place.Job.Ref() })
	serve(h, s, clientapi.Places, h.files.sendPlaces, about(h, func(r clientapi.GetRequest) job.Ref { return r.Job.Ref() }))
	serve(h, s, clientapi.ListFiles, h.files.list, ofFile)
	serve(h, s, clientapi.ReadFile, h.files.read, ofFile)
	serve(h, s, clientapi.StartedWith, h.files.startedWith, about(h, job.ID.Ref))
	answer(h, s, clientapi.Received, h.files.received,
		about(h, func(r clientapi.FileReceipt) job.Ref { return r.Place.Job.Ref() }))
	answer(h, s, clientapi.Unclaimed, h.files.unclaimed, func(_ context.Context, recipient *string) error {
		if !strings.HasSuffix(*recipient, h.parent.Key.String()) {
			return wire.Invalid.Errorf("a job is given only its own children's results")
		}
		return nil
	})
}

// guard runs before a request is handled. It may change the request. A nil guard lets any request pass.
type guard[In any] func(context.Context, *In) error

// admit checks that the job still runs and may submit, and applies a guard.
func admit[In any](ctx context.Context, h parentHandlers, request In, check guard[In]) (none In, _ error) {
	err := h.loop.do(ctx, func(s *state.State) error { return s.Family.CheckParent(h.parent) })
	if err == nil && check != nil {
		err = check(ctx, &request)
	}
	if err != nil {
		return none, err
	}
	return request, nil
}

// adopt is the guard of a submission.
func (h parentHandlers) adopt(ctx context.Context, sub *clientapi.Submission) error {
	return h.loop.do(ctx, func(s *state.State) error {
		err := s.Family.CheckParent(h.parent) // it may have ended since it was admitted
		if err == nil {
			s.Family.Adopt(h.parent, sub)
		}
		return err
	})
}

func (h parentHandlers) checkDescendants(ctx context.Context, refs ...job.Ref) error {
	jobOf := func(ref job.Ref) job.ID { return ref.Job }
	return doPinned(ctx, h.loop, refs, jobOf, func(s *state.State, refs []job.Ref) error {
		return s.Family.CheckDescendants(h.parent, refs...)
	})
}

// about returns the guard for a request that concerns one job, which must be a descendant.
func about[In any](h parentHandlers, subject func(In) job.Ref) guard[In] {
	return func(ctx context.Context, request *In) error { return h.checkDescendants(ctx, subject(*request)) }
}

// answer is wire.Method.Answer behind a guard.
func answer[In, Out any](
	h parentHandlers, s *wire.Server, m wire.Method[In, Out], handle func(context.Context, In) (Out, error), check guard[In],
) {
	m.Answer(s, func(ctx context.Context, request In) (none Out, err error) {
		if request, err = admit(ctx, h, request, check); err != nil {
			return none, err
		}
		return handle(ctx, request)
	})
}

type streamHandler[In, Out any] func(context.Context, In, wire.Stream[In, Out]) error

// serve is wire.Method.Serve behind a guard.
func serve[In, Out any](
	h parentHandlers, s *wire.Server, m wire.Method[In, Out], handle streamHandler[In, Out], check guard[In],
) {
	m.Serve(s, func(ctx context.Context, request In, stream wire.Stream[In, Out]) (err error) {
		if request, err = admit(ctx, h, request, check); err != nil {
			return err
		}
		return handle(ctx, request, stream)
	})
}

// serveWaiting is serve for a call that may last until a descendant ends. It fails the call if that could never happen.
func serveWaiting[In, Out any](
	h parentHandlers, s *wire.Server, m wire.Method[In, Out], handle streamHandler[In, Out],
	subject func(In) (ref job.Ref, waits bool),
) {
	watched := func(ctx context.Context, request In, stream wire.Stream[In, Out]) error {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		if ref, waits := subject(request); waits {
			h.loop.spawn(func() { cancel(h.awaitDeadlock(ctx, ref)) })
		}
		err := handle(ctx, request, stream)
		if deadlock := context.Cause(ctx); err != nil && wire.Rejected.Is(deadlock) {
			return deadlock
		}
		return err
	}
	serve(h, s, m, watched, about(h, func(request In) job.Ref {
		ref, _ := subject(request)
		return ref
	}))
}

// deadlockPeriod is how often a wait is examined. A call that ends sooner, such as a mere look at a job, is no wait.
const deadlockPeriod = time.Second

// awaitDeadlock returns an error once the parent's wait for a job must be given up, or nil when ctx ends.
func (h parentHandlers) awaitDeadlock(ctx context.Context, on job.Ref) error {
	if !sleep(ctx, deadlockPeriod) {
		return nil
	}
	wait := &state.Wait{Parent: h.parent, On: on}
	defer h.loop.post(func(s *state.State) { s.Family.EndWait(wait) })
	for {
		if err := h.loop.do(ctx, func(s *state.State) error { return s.Family.CheckWait(wait) }); err != nil {
			return err
		}
		if !sleep(ctx, deadlockPeriod) {
			return nil
		}
	}
}
