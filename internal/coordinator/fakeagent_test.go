package coordinator

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/units"
	"hecate/profile"
	"hecate/route"
)

// fakeAgent is a node with two cores. It starts every attempt that it is offered, and ends one when a test says so.
type fakeAgent struct {
	server wire.Server
	// offers and releases deliver those parts of the orders that arrive.
	offers   chan agentapi.Offer
	releases chan job.Key
	// changed signals that the statuses should be reported.
	changed chan struct{}

	mu       sync.Mutex
	attempts map[job.Key]agentapi.Status
	// output is the log of every attempt, and files is what every job has written, by path.
	output string
	files  map[string]string
	// conn is the latest connection. While unplugged is set, there can be no new one.
	conn      net.Conn
	unplugged bool
}

func newFakeAgent(id string) *fakeAgent {
	a := &fakeAgent{
		offers: make(chan agentapi.Offer, 100), releases: make(chan job.Key, 100),
		attempts: map[job.Key]agentapi.Status{},
	}
	a.server.Capabilities = agentapi.Capabilities()
	agentapi.Identify.Answer(&a.server, func(context.Context, wire.None) (string, error) { return id, nil })
	agentapi.Control.Serve(&a.server, a.control)
	agentapi.Lookup.Answer(&a.server, a.lookup)
	agentapi.Log.Serve(&a.server, a.log)
	agentapi.Results.Serve(&a.server, a.results)
	agentapi.Fetch.Serve(&a.server, a.fetch)
	agentapi.Areas.Answer(&a.server, func(context.Context, wire.None) ([]agentapi.Area, error) { return nil, nil })
	agentapi.Discard.Answer(&a.server, func(context.Context, agentapi.DiscardRequest) (int64, error) { return 0, nil })
	agentapi.Clean.Answer(&a.server, func(context.Context, agentapi.CleanRequest) (int64, error) { return 0, nil })
	return a
}

// accept returns the coordinator's end of a new connection. The server's goroutine is added to servers.
func (a *fakeAgent) accept(ctx context.Context, servers *sync.WaitGroup) (net.Conn, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unplugged {
		return nil, errors.New("the cable is out")
	}
	near, far := net.Pipe()
	a.conn = far
	servers.Go(func() { a.server.ServeConn(ctx, far) })
	return near, nil
}

// unplug breaks the connection, and refuses new ones until plugIn.
func (a *fakeAgent) unplug() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unplugged = true
	_ = a.conn.Close()
}

func (a *fakeAgent) plugIn() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unplugged = false
}

// write sets what jobs print, and the files that they leave.
func (a *fakeAgent) write(output string, files map[string]string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.output, a.files = output, files
}

// finish ends an attempt. Its status holds the last tailSize bytes of the output.
func (a *fakeAgent) finish(key job.Key, code, tailSize int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	status := agentapi.Status{
		Key: key, Phase: job.Finished, Result: &exec.Result{Ending: exec.Exited, Code: code},
		LogSize: int64(len(a.output)), Wrote: len(a.files) > 0,
	}
	if start := len(a.output) - tailSize; tailSize > 0 {
		status.Tail = []joblog.Chunk{{Offset: int64(start), Data: []byte(a.output[start:])}}
	}
	a.attempts[key] = status
	select {
	case a.changed <- struct{}{}:
	default:
	}
}

func (a *fakeAgent) statuses() []agentapi.Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.attempts))
}

func (a *fakeAgent) control(
	ctx context.Context, _ agentapi.Order, stream wire.Stream[agentapi.Order, agentapi.Report],
) error {
	changed := make(chan struct{}, 1)
	a.mu.Lock()
	a.changed = changed
	welcome := agentapi.Welcome{Attempts: slices.Collect(maps.Keys(a.attempts))}
	a.mu.Unlock()
	if err := stream.Send(agentapi.Report{Welcome: &welcome}); err != nil {
		return err
	}
	for report := firstReport(); ; report = (agentapi.Report{}) {
		report.Statuses = a.statuses()
		if err := stream.Send(report); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case order := <-stream.More:
			a.obey(order)
		}
	}
}

// firstReport describes an idle machine.
func firstReport() agentapi.Report {
	facts := agentapi.Facts{
		Host: profile.Host{OS: "linux", Cores: 2, RAM: 16 * units.GB}, Executors: []route.Executor{route.SSH},
		Profile: &profile.Profile{},
	}
	facts.Profile.Describe(facts.Host)
	load := agentapi.Load{Sample: profile.Sample{Memory: new(0.1), MemoryAvailable: 14 * units.GB}}
	return agentapi.Report{Facts: &facts, Load: &load}
}

func (a *fakeAgent) obey(order agentapi.Order) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, key := range order.Release {
		delete(a.attempts, key)
		a.releases <- key
	}
	for _, offer := range order.Offers {
		a.attempts[offer.Key] = agentapi.Status{Key: offer.Key, Phase: job.Started, Elapsed: 1}
		a.offers <- offer
	}
}

// lookup finds every program except one called "missing".
func (a *fakeAgent) lookup(_ context.Context, q agentapi.Question) (agentapi.Answer, error) {
	answer := agentapi.Answer{Commands: setOf(q.Commands)}
	delete(answer.Commands, "missing")
	return answer, nil
}

func (a *fakeAgent) log(
	_ context.Context, r agentapi.LogRequest, stream wire.Stream[agentapi.LogRequest, []joblog.Chunk],
) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.output == "" {
		return nil
	}
	return stream.Send([]joblog.Chunk{{Offset: r.Offset, Data: []byte(a.output[r.Offset:])}})
}

func (a *fakeAgent) results(
	_ context.Context, _ agentapi.ResultsRequest, stream wire.Stream[agentapi.ResultsRequest, []workspace.File],
) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	var files []workspace.File
	for path, content := range a.files {
		files = append(files, workspace.File{Path: path, Stamp: blob.Stamp{Size: int64(len(content)), Mode: 0o644}})
	}
	return stream.Send(files)
}

func (a *fakeAgent) fetch(
	_ context.Context, r agentapi.FetchRequest, stream wire.Stream[agentapi.FetchRequest, sparse.Part],
) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return stream.Send(sparse.Part{Data: []byte(a.files[r.File.Path][r.Offset:])})
}
