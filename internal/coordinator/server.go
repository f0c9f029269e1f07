package coordinator

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"hecate/internal/api"
	"hecate/internal/describe"
	"hecate/internal/job"
	"hecate/internal/remote"
	"hecate/internal/swarm"
	"hecate/internal/wake"
	"hecate/internal/wire"
	"hecate/route"
)

// jobsPerMessage keeps a list of jobs within a frame.
const jobsPerMessage = 1000

func (c *coordinator) server() *wire.Server {
	var s wire.Server
	api.Greet.Answer(&s, c.greet)
	api.Watch.Serve(&s, c.watch)
	api.Submit.Answer(&s, c.submit)
	api.Unshared.Answer(&s, c.unshared)
	api.Route.Answer(&s, c.route)
	api.Retry.Answer(&s, c.amending((*swarm.State).Retry))
	api.Amend.Answer(&s, c.amending((*swarm.State).Amend))
	api.Resolve.Answer(&s, c.resolve)
	api.Cancel.Answer(&s, func(ctx context.Context, refs []job.Ref) ([]api.Job, error) {
		c.recall(ctx, refs...)
		return changing(c, (*swarm.State).Cancel)(ctx, refs)
	})
	api.Ended.Serve(&s, c.ended)
	api.Get.Serve(&s, c.get)
	api.Clean.Answer(&s, c.clean)
	api.DiskUse.Answer(&s, c.diskUse)
	api.Jobs.Serve(&s, func(ctx context.Context, q api.JobQuery, stream wire.Stream[api.JobQuery, []api.Job]) error {
		return c.jobs(ctx, q, stream.Send)
	})
	api.Listing.Serve(&s, c.listing)
	api.Show.Answer(&s, c.show)
	api.Recent.Answer(&s, func(ctx context.Context, _ wire.None) ([]api.Request, error) {
		return peek(ctx, c, (*swarm.State).Recent)
	})
	api.Follow.Serve(&s, c.follow)
	api.Log.Serve(&s, c.log)
	api.Attach.Serve(&s, c.attach)
	api.Nodes.Answer(&s, c.nodes)
	api.Inspect.Answer(&s, c.inspect)
	api.Scout.Answer(&s, c.scout)
	api.Add.Serve(&s, c.add)
	api.Locate.Answer(&s, asking(c, (*swarm.State).Locate))
	api.Remove.Answer(&s, c.remove)
	api.WaitingOn.Answer(&s, asking(c, (*swarm.State).WaitingOn))
	api.Drain.Answer(&s, changing(c, (*swarm.State).Drain))
	api.Measure.Answer(&s, c.measure)
	api.Check.Answer(&s, c.check)
	api.Triage.Answer(&s, c.triage)
	api.Silence.Answer(&s, changing(c, (*swarm.State).Silence))
	api.Sample.Answer(&s, c.sample)
	api.Exec.Serve(&s, c.exec)
	api.Capacity.Answer(&s, c.capacity)
	api.LoadTest.Serve(&s, c.loadTest)
	api.Metrics.Answer(&s, c.metrics)
	return &s
}

// asking makes a handler of a method that only reads.
func asking[In, Out any](c *coordinator, method func(*swarm.State, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return ask(ctx, c, func(s *swarm.State) (Out, error) { return method(s, in) })
	}
}

// changing makes a handler that answers once the method's change is on disk.
func changing[In, Out any](c *coordinator, method func(*swarm.State, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return change(ctx, c, func(s *swarm.State) (Out, error) { return method(s, in) }, nil)
	}
}

func (c *coordinator) greet(ctx context.Context, g api.Greeting) (api.Overview, error) {
	return greeted(ctx, c, g, func(*swarm.State) (api.Overview, error) { return c.overview(), nil })
}

func (c *coordinator) resolve(ctx context.Context, o api.Opening) (api.Resolution, error) {
	return greeted(ctx, c, o.Greeting, func(s *swarm.State) (api.Resolution, error) {
		resolution, err := s.Resolve(o.Submission)
		resolution.Overview = c.overview()
		return resolution, err
	})
}

// greeted is ask, once what a client brings has been taken.
func greeted[T any](ctx context.Context, c *coordinator, g api.Greeting, f func(*swarm.State) (T, error)) (none T, _ error) {
	if g.Table != "" && !sameFile(g.Table, c.Table) {
		return none, wire.Invalid.Errorf("the running coordinator uses %s, not %s; run `hecate stop` first (jobs go on)", c.Table, g.Table)
	}
	c.reloadTable()
	_, noAgent := os.Stat(g.AuthSock)
	return ask(ctx, c, func(s *swarm.State) (T, error) {
		if noAgent == nil && g.AuthSock != c.AuthSock {
			c.useAuthSock(g.AuthSock)
		}
		return f(s)
	})
}

func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// useAuthSock takes a new ssh-agent, whose keys may open what the last one's did not.
func (c *coordinator) useAuthSock(socket string) {
	c.AuthSock = socket
	if c.triedSocks[socket] { // two logins that take turns must not run up failed attempts
		return
	}
	c.triedSocks[socket] = true
	for _, l := range c.links {
		if l.problem == remote.NeedsLogin {
			wake.Up(l.redial)
		}
	}
}

func (c *coordinator) overview() api.Overview {
	overview := c.state.Overview()
	overview.Discovery = c.discovering()
	return overview
}

// started waits for nodes that are on their first try.
func (c *coordinator) started(ctx context.Context) error {
	return c.until(ctx, func() bool { return !c.state.Starting() })
}

func (c *coordinator) submit(ctx context.Context, sub api.Submission) (api.Receipt, error) {
	if err := c.prepare(ctx, sub); err != nil {
		return api.Receipt{}, err
	}
	receipt, err := change(ctx, c, func(s *swarm.State) (api.Receipt, error) { return s.Submit(sub) },
		func(r api.Receipt) { c.state.Withdraw(r.Job.Ref.Job) })
	if err == nil && receipt.Decision.Executor == route.Slurm {
		receipt = c.awaitSlurm(ctx, receipt)
	}
	return receipt, err
}

// slurmPatience is how long a submitter waits to hear whether Slurm takes the job.
const slurmPatience = 5 * time.Second

// awaitSlurm makes a refusal that comes at once the submission's own.
func (c *coordinator) awaitSlurm(ctx context.Context, receipt api.Receipt) api.Receipt {
	brief, cancel := context.WithTimeout(ctx, slurmPatience)
	defer cancel()
	id := receipt.Job.Ref.Job
	_ = c.until(brief, func() bool {
		_, answered := c.state.Answered(id)
		return answered
	})
	now, err := ask(ctx, c, func(s *swarm.State) (now api.Receipt, err error) {
		now = receipt
		if refusal, _ := s.Answered(id); refusal != nil {
			now.Decision = *refusal
		}
		now.Job, err = s.Job(id.Ref())
		return now, err
	})
	if err != nil {
		return receipt
	}
	return now
}

func (c *coordinator) unshared(ctx context.Context, sub api.Submission) (bool, error) {
	if err := c.prepare(ctx, sub); err != nil {
		return false, err
	}
	return asking(c, (*swarm.State).Unshared)(ctx, sub)
}

func (c *coordinator) route(ctx context.Context, sub api.Submission) (api.Receipt, error) {
	if err := c.prepare(ctx, sub); err != nil {
		return api.Receipt{}, err
	}
	return asking(c, (*swarm.State).Preview)(ctx, sub)
}

func (c *coordinator) amending(method func(*swarm.State, api.Amendment) (api.Receipt, error)) func(context.Context, api.Amendment) (api.Receipt, error) {
	return func(ctx context.Context, a api.Amendment) (api.Receipt, error) {
		c.recall(ctx, a.Ref)
		subject, err := peek(ctx, c, func(s *swarm.State) api.Submission { return s.Subject(a) })
		if err := cmp.Or(err, c.prepare(ctx, subject)); err != nil {
			return api.Receipt{}, err
		}
		return changing(c, method)(ctx, a)
	}
}

func (c *coordinator) listing(ctx context.Context, q api.JobQuery, stream wire.Stream[api.JobQuery, string]) error {
	var lines []byte
	now := time.Now()
	return c.jobs(ctx, q, func(jobs []api.Job) error {
		lines = lines[:0]
		for i := range jobs {
			lines = describe.AppendListed(lines, &jobs[i], now)
		}
		return stream.Send(string(lines))
	})
}

// jobs sends the rows that a query picks, a page at a time, so that a long list does not hold up the loop. send must not keep them.
func (c *coordinator) jobs(ctx context.Context, q api.JobQuery, send func([]api.Job) error) error {
	if q.Ref != nil && q.Ref.Task != job.Whole {
		c.recall(ctx, *q.Ref)
	} else if q.Ref != nil {
		if request, err := asking(c, (*swarm.State).Request)(ctx, q.Ref.Job); err == nil && len(request.Tasks) > 0 {
			return c.listTasks(ctx, q, request, send)
		}
	}
	refs, err := asking(c, (*swarm.State).Listed)(ctx, q)
	if err != nil {
		return err
	}
	var rows []api.Job
	for page := range slices.Chunk(refs, jobsPerMessage) {
		room := slices.Grow(rows[:0], len(page))
		if rows, err = peek(ctx, c, func(s *swarm.State) []api.Job { return s.AppendRows(room, page, q.States) }); err != nil {
			return err
		} else if err := send(rows); err != nil {
			return err
		}
	}
	return err
}

func (c *coordinator) show(ctx context.Context, ref job.Ref) (api.JobDetail, error) {
	c.recall(ctx, ref)
	detail, err := asking(c, (*swarm.State).JobDetail)(ctx, ref)
	if err != nil || detail.Decision != nil {
		return detail, err
	}
	c.awaitStore(ctx)
	if detail.Tasks != nil {
		spread, _ := c.store.Spread(ctx, ref.Job) // the rest is worth showing without it
		detail.Spread, _ = c.taskRows(ctx, ref.Job, nil, spread)
	}
	if detail.Decision, err = c.store.Decision(ctx, ref.Job); detail.Decision == nil { // it ended while it waited
		detail.Decision = &route.Decision{Action: route.Queue, Basis: route.Rule, Type: detail.Type, Why: detail.Reason}
	}
	return detail, err
}

// awaitStore waits for the store to catch up, if it can, before it is read.
func (c *coordinator) awaitStore(ctx context.Context) {
	_, _ = change(ctx, c, func(*swarm.State) (wire.None, error) { return wire.None{}, nil }, nil)
}

func (c *coordinator) check(ctx context.Context, file api.TableFile) ([]string, error) {
	table, err := route.ParseTable(file.Path, file.Data)
	if err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	var needs []route.Setting
	for _, jobType := range table.Types {
		for _, need := range jobType.Needs {
			needs = append(needs, route.Setting{Key: "needs", Value: need.String()})
		}
	}
	if err := c.prepare(ctx, api.Submission{Flags: needs}); err != nil {
		return nil, err
	}
	return peek(ctx, c, func(s *swarm.State) []string { return s.Check(file.Path, table) })
}
