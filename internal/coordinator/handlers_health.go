package coordinator

import (
	"context"
	"fmt"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/health/findings"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// firstReadingTimeout is how long a report waits for the first readings of nodes that have just connected.
const firstReadingTimeout = 4 * time.Second

// healthHandlers answers the calls that diagnose nodes and jobs.
type healthHandlers struct {
	loop  *loop
	links *links
}

func (h healthHandlers) register(s *wire.Server) {
	clientapi.Triage.Answer(s, h.triage)
	clientapi.Silence.Answer(s, h.silence)
	clientapi.Activity.Answer(s, h.activity)
	clientapi.Sample.Answer(s, h.sample)
	clientapi.Exec.Serve(s, h.exec)
}

func (h healthHandlers) triage(ctx context.Context, r clientapi.TriageRequest) (findings.Report, error) {
	if r.Patient {
		if err := h.loop.awaitNodes(ctx); err != nil {
			return findings.Report{}, err
		}
		// After a timeout, the report names the nodes that have not been examined.
		h.loop.untilOrTimeout(ctx, firstReadingTimeout, func(s *state.State) bool { return s.Health.Examined() })
	}
	return ask(ctx, h.loop, func(s *state.State) (findings.Report, error) { return s.Health.Triage(r.Query) })
}

func (h healthHandlers) silence(ctx context.Context, r clientapi.SilenceRequest) ([]findings.Finding, error) {
	return change(ctx, h.loop, func(s *state.State) ([]findings.Finding, error) { return s.Health.Silence(r) })
}

func (h healthHandlers) sample(ctx context.Context, ref job.Ref) (clientapi.Sampled, error) {
	p := h.loop.newPin()
	defer p.release()
	if err := p.addRefs(ctx, ref); err != nil {
		return clientapi.Sampled{}, err
	}
	running, err := ask(ctx, h.loop, func(s *state.State) (clientapi.Running, error) { return s.Views.Running(ref) })
	if err != nil {
		return clientapi.Sampled{}, err
	}
	sampled := clientapi.Sampled{Running: running}
	if running.Parts != nil {
		sampled.Ranks = new(h.sampleRanks(ctx, running))
		return sampled, h.loop.do(ctx, func(s *state.State) error {
			s.Health.RanksSampled(running.Key, *sampled.Ranks)
			return nil
		})
	}
	conn, err := h.links.connected(ctx, running.Node)
	if err == nil {
		sampled.Sample, err = agentapi.Sample.Ask(ctx, conn.session, running.Key)
	}
	if err != nil { // do not wrap: the client would take a node's broken connection for its own
		return sampled, fmt.Errorf("cannot sample job %s: %s", running.Key.Ref, err.Error())
	}
	return sampled, nil
}

// sampleRanks samples all the parts of a gang at once.
func (h healthHandlers) sampleRanks(ctx context.Context, running clientapi.Running) ranks.Verdict {
	parts := make([]ranks.Part, len(running.Parts))
	var sampling sync.WaitGroup
	for i, part := range running.Parts {
		sampling.Go(func() {
			conn, err := h.links.connected(ctx, part.Node)
			if err == nil {
				parts[i].Ranks, err = agentapi.SampleRanks.Ask(ctx, conn.session, running.Key)
			}
			parts[i].Node, parts[i].GPU, parts[i].Error = part.Node, part.GPU, errorText(err)
		})
	}
	sampling.Wait()
	return ranks.Judge(parts)
}

// exec runs a command on all the nodes at once, and sends each result as it arrives.
func (h healthHandlers) exec(
	ctx context.Context, r clientapi.ExecRequest, stream wire.Stream[clientapi.ExecRequest, clientapi.Executed],
) error {
	nodes, err := h.links.members(ctx, r.Nodes)
	if err != nil {
		return err
	}
	results := make(chan clientapi.Executed, len(nodes))
	for _, node := range nodes {
		go func() {
			output, err := h.execOn(ctx, node, r.Command)
			results <- clientapi.Executed{Node: node, Output: output, Error: errorText(err)}
		}()
	}
	var firstErr error
	for range nodes { // wait for every node, even if the client has gone
		if err := stream.Send(<-results); firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

func (h healthHandlers) execOn(ctx context.Context, node string, command agentapi.Command) (agentapi.Output, error) {
	conn, err := h.links.connected(ctx, node)
	if err != nil {
		return agentapi.Output{}, err
	}
	command.Node = node
	return agentapi.Exec.Ask(ctx, conn.session, command)
}

func (h healthHandlers) activity(ctx context.Context, ref job.Ref) (clientapi.JobActivity, error) {
	return ask(ctx, h.loop, func(s *state.State) (clientapi.JobActivity, error) { return s.Views.Activity(ref) })
}
