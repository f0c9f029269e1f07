package coordinator

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/ssh"
	"hecate/route"
)

// jobsPerMessage keeps a list of jobs within a frame.
const jobsPerMessage = 1000

func (c *coordinator) server() *wire.Server {
	var s wire.Server
	clientapi.Greet.Answer(&s, c.greet)
	clientapi.Watch.Serve(&s, c.watch)
	clientapi.Submit.Answer(&s, c.submit)
	clientapi.Unshared.Answer(&s, c.unshared)
	clientapi.Route.Answer(&s, c.route)
	clientapi.Retry.Answer(&s, c.amending(c.state.Admission.Retry))
	clientapi.Amend.Answer(&s, c.amending(c.state.Admission.Amend))
	clientapi.Resolve.Answer(&s, c.resolve)
	clientapi.Cancel.Answer(&s, func(ctx context.Context, refs []job.Ref) ([]clientapi.Job, error) {
		c.loadTasks(ctx, refs...)
		return changing(c, c.state.Admission.Cancel)(ctx, refs)
	})
	clientapi.Ended.Serve(&s, c.ended)
	clientapi.Get.Serve(&s, c.get)
	clientapi.Clean.Answer(&s, c.clean)
	clientapi.DiskUse.Answer(&s, c.diskUse)
	clientapi.Jobs.Serve(&s, func(ctx context.Context, q clientapi.JobQuery, stream wire.Stream[clientapi.JobQuery, []clientapi.Job]) error {
		return c.jobs(ctx, q, stream.Send)
	})
	clientapi.Listing.Serve(&s, c.listing)
	clientapi.Show.Answer(&s, c.show)
	clientapi.Recent.Answer(&s, func(ctx context.Context, _ wire.None) ([]clientapi.Request, error) {
		return read(ctx, c, c.state.Views.RecentRequests)
	})
	clientapi.Follow.Serve(&s, c.follow)
	clientapi.Log.Serve(&s, c.log)
	clientapi.Attach.Serve(&s, c.attach)
	clientapi.Nodes.Answer(&s, c.nodes)
	clientapi.Inspect.Answer(&s, c.inspect)
	clientapi.Scout.Answer(&s, c.scout)
	clientapi.Add.Serve(&s, c.add)
	clientapi.Locate.Answer(&s, asking(c, c.state.Nodes.Locate))
	clientapi.Remove.Answer(&s, c.remove)
	clientapi.WaitingOn.Answer(&s, asking(c, c.state.Files.WaitingOn))
	clientapi.Drain.Answer(&s, changing(c, c.state.Drain))
	clientapi.Measure.Answer(&s, c.measure)
	clientapi.Check.Answer(&s, c.check)
	clientapi.Triage.Answer(&s, c.triage)
	clientapi.Silence.Answer(&s, changing(c, c.state.Health.Silence))
	clientapi.Sample.Answer(&s, c.sample)
	clientapi.Exec.Serve(&s, c.exec)
	clientapi.Capacity.Answer(&s, c.capacity)
	clientapi.LoadTest.Serve(&s, c.loadTest)
	clientapi.Metrics.Answer(&s, c.metrics)
	return &s
}

// asking makes a handler of a method that only reads.
func asking[In, Out any](c *coordinator, method func(In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return ask(ctx, c, func(*state.State) (Out, error) { return method(in) })
	}
}

// changing makes a handler that answers once the method's change is on disk.
func changing[In, Out any](c *coordinator, method func(In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (Out, error) {
		return change(ctx, c, func(*state.State) (Out, error) { return method(in) }, nil)
	}
}

func (c *coordinator) greet(ctx context.Context, g clientapi.Greeting) (clientapi.Overview, error) {
	return greeted(ctx, c, g, func(*state.State) (clientapi.Overview, error) { return c.overview(), nil })
}

func (c *coordinator) resolve(ctx context.Context, o clientapi.Opening) (clientapi.Resolution, error) {
	return greeted(ctx, c, o.Greeting, func(s *state.State) (clientapi.Resolution, error) {
		resolution, err := s.Admission.Resolve(o.Submission)
		resolution.Overview = c.overview()
		return resolution, err
	})
}

// greeted is ask, once what a client brings has been taken.
func greeted[T any](ctx context.Context, c *coordinator, g clientapi.Greeting, f func(*state.State) (T, error)) (none T, _ error) {
	if g.Table != "" && !sameFile(g.Table, c.Table) {
		return none, wire.Invalid.Errorf("the running coordinator uses %s, not %s; run `hecate stop` first (jobs go on)", c.Table, g.Table)
	}
	c.reloadTable()
	_, noAgent := os.Stat(g.AuthSock)
	return ask(ctx, c, func(s *state.State) (T, error) {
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
		if l.problem == ssh.NeedsLogin {
			concurrent.Wake(l.redial)
		}
	}
}

func (c *coordinator) overview() clientapi.Overview {
	overview := c.state.Overview()
	overview.Discovery = c.discovering()
	return overview
}

// started waits for nodes that are on their first try.
func (c *coordinator) started(ctx context.Context) error {
	return c.until(ctx, func() bool { return !c.state.Nodes.Starting() })
}

func (c *coordinator) submit(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
	if err := c.prepare(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	receipt, err := change(ctx, c, func(s *state.State) (clientapi.Receipt, error) { return s.Admission.Submit(sub) },
		func(r clientapi.Receipt) { c.state.Admission.Withdraw(r.Job.Ref.Job) })
	if err == nil && receipt.Decision.Executor == route.Slurm {
		receipt = c.awaitSlurm(ctx, receipt)
	}
	return receipt, err
}

// slurmPatience is how long a submitter waits to hear whether Slurm takes the job.
const slurmPatience = 5 * time.Second

// awaitSlurm makes a refusal that comes at once the submission's own.
func (c *coordinator) awaitSlurm(ctx context.Context, receipt clientapi.Receipt) clientapi.Receipt {
	brief, cancel := context.WithTimeout(ctx, slurmPatience)
	defer cancel()
	id := receipt.Job.Ref.Job
	_ = c.until(brief, func() bool {
		_, answered := c.state.Dispatcher.SlurmAnswer(id)
		return answered
	})
	now, err := ask(ctx, c, func(s *state.State) (now clientapi.Receipt, err error) {
		now = receipt
		if refusal, _ := s.Dispatcher.SlurmAnswer(id); refusal != nil {
			now.Decision = *refusal
		}
		now.Job, err = s.Views.Job(id.Ref())
		return now, err
	})
	if err != nil {
		return receipt
	}
	return now
}

func (c *coordinator) unshared(ctx context.Context, sub clientapi.Submission) (bool, error) {
	if err := c.prepare(ctx, sub); err != nil {
		return false, err
	}
	return asking(c, c.state.Admission.Unshared)(ctx, sub)
}

func (c *coordinator) route(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
	if err := c.prepare(ctx, sub); err != nil {
		return clientapi.Receipt{}, err
	}
	return asking(c, c.state.Admission.Preview)(ctx, sub)
}

func (c *coordinator) amending(method func(clientapi.Amendment) (clientapi.Receipt, error)) func(context.Context, clientapi.Amendment) (clientapi.Receipt, error) {
	return func(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
		c.loadTasks(ctx, a.Ref)
		subject, err := peek(ctx, c, func(s *state.State) clientapi.Submission { return s.Admission.AsSubmission(a) })
		if err := cmp.Or(err, c.prepare(ctx, subject)); err != nil {
			return clientapi.Receipt{}, err
		}
		return changing(c, method)(ctx, a)
	}
}

func (c *coordinator) listing(ctx context.Context, q clientapi.JobQuery, stream wire.Stream[clientapi.JobQuery, string]) error {
	var lines []byte
	now := time.Now()
	return c.jobs(ctx, q, func(jobs []clientapi.Job) error {
		lines = lines[:0]
		for i := range jobs {
			lines = describe.AppendListed(lines, &jobs[i], now)
		}
		return stream.Send(string(lines))
	})
}

// jobs sends the rows that a query picks, a page at a time, so that a long list does not hold up the loop. send must not keep them.
func (c *coordinator) jobs(ctx context.Context, q clientapi.JobQuery, send func([]clientapi.Job) error) error {
	if q.Ref != nil && q.Ref.Task != job.Whole {
		c.loadTasks(ctx, *q.Ref)
	} else if q.Ref != nil {
		if request, err := asking(c, c.state.Jobs.Request)(ctx, q.Ref.Job); err == nil && len(request.Tasks) > 0 {
			return c.listTasks(ctx, q, request, send)
		}
	}
	refs, err := asking(c, c.state.Views.Listed)(ctx, q)
	if err != nil {
		return err
	}
	var rows []clientapi.Job
	for page := range slices.Chunk(refs, jobsPerMessage) {
		room := slices.Grow(rows[:0], len(page))
		if rows, err = peek(ctx, c, func(s *state.State) []clientapi.Job { return s.Views.AppendRows(room, page, q.States) }); err != nil {
			return err
		} else if err := send(rows); err != nil {
			return err
		}
	}
	return err
}

func (c *coordinator) show(ctx context.Context, ref job.Ref) (clientapi.JobDetail, error) {
	c.loadTasks(ctx, ref)
	detail, err := asking(c, c.state.Views.JobDetail)(ctx, ref)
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
	_, _ = change(ctx, c, func(*state.State) (wire.None, error) { return wire.None{}, nil }, nil)
}

func (c *coordinator) check(ctx context.Context, file clientapi.TableFile) ([]string, error) {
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
	if err := c.prepare(ctx, clientapi.Submission{Flags: needs}); err != nil {
		return nil, err
	}
	return peek(ctx, c, func(s *state.State) []string { return s.Views.CheckTable(file.Path, table) })
}
