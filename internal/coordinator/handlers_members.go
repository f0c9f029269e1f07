package coordinator

import (
	"context"
	"fmt"
	"log/slog"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
)

// agentKeyWarning takes the node's name.
const agentKeyWarning = "the key that opens %s is in this login's ssh-agent, and will not outlive this login. " +
	"If the link drops after that, %[1]s waits for your next hecate command; " +
	"to avoid that, authorise a key that is on this machine's disk"

type addStream = wire.Stream[clientapi.Candidate, clientapi.Progress]

// memberHandlers answers the calls that add nodes to the swarm and remove them.
type memberHandlers struct {
	loop    *loop
	links   *links
	browser *browser
	dialer  *dialer
}

func (h memberHandlers) register(s *wire.Server) {
	clientapi.Scout.Answer(s, h.scout)
	clientapi.Add.Serve(s, h.add)
	clientapi.Remove.Answer(s, h.remove)
}

// checkCandidate returns an error if a candidate cannot be added, and otherwise the ssh client to reach it with.
func (h memberHandlers) checkCandidate(ctx context.Context, candidate clientapi.Candidate) (ssh.Client, error) {
	return ask(ctx, h.loop, func(s *state.State) (ssh.Client, error) {
		return h.dialer.client, s.Nodes.CheckCandidate(candidate)
	})
}

func (h memberHandlers) add(ctx context.Context, candidate clientapi.Candidate, stream addStream) error {
	name := candidate.Name
	client, err := h.checkCandidate(ctx, candidate)
	if err != nil {
		return err
	}
	if err := client.Trust(candidate.Key); err != nil {
		return fmt.Errorf("cannot save the host key: %w", err)
	}
	isNew, err := change(ctx, h.loop, func(s *state.State) (bool, error) {
		h.links.dropIfDown(name) // a login that is in progress does not know the new key
		defer h.links.reconcile(s)
		return s.Add(candidate)
	})
	if err != nil {
		return err
	}

	err = h.awaitReady(ctx, name, stream)
	if err != nil && isNew && ssh.AsFailure(err).Problem == ssh.Duplicate {
		_, _ = h.removeFromState(ctx, clientapi.RemoveRequest{Node: name})
		return fmt.Errorf("cannot add %s: %w", name, err)
	}
	if err != nil {
		notReady := wire.AsError(fmt.Errorf("%s is listed, but not ready: %w", name, err))
		notReady.MissingBuild = ssh.AsFailure(err).MissingBuild
		return notReady
	}

	var warning string
	if client.NeedsAgent(ctx, candidate.Target) {
		warning = fmt.Sprintf(agentKeyWarning, name)
	}
	detail, err := ask(ctx, h.loop, func(s *state.State) (clientapi.NodeDetail, error) {
		return s.Views.NodeDetail(name)
	})
	if err != nil {
		return err
	}
	return stream.Send(clientapi.Progress{Node: &detail, Warning: warning})
}

// awaitReady sends each step that a new node reaches, until the node is ready or has failed.
func (h memberHandlers) awaitReady(ctx context.Context, node string, stream addStream) error {
	sent := ""
	for {
		var step string
		var ready bool
		var failure error
		err := h.loop.until(ctx, func(s *state.State) bool {
			step, ready, failure = s.Nodes.Arrival(node)
			return ready || failure != nil || step != sent
		})
		if err != nil {
			return err
		}
		if ready || failure != nil {
			return failure
		}
		if err := stream.Send(clientapi.Progress{Step: step}); err != nil {
			return err
		}
		sent = step
	}
}

func (h memberHandlers) remove(ctx context.Context, r clientapi.RemoveRequest) ([]job.Ref, error) {
	if err := h.loop.awaitNodes(ctx); err != nil {
		return nil, err
	}
	if r.Purge {
		if err := h.checkPurge(ctx, r); err != nil {
			return nil, fmt.Errorf("cannot purge %s: %w", r.Node, err)
		}
	}
	removed, err := h.removeFromState(ctx, r)
	if err != nil {
		return nil, err
	}
	if err := h.loop.until(ctx, func(s *state.State) bool { return !s.Nodes.Leaving(r.Node) }); err != nil {
		return nil, err
	}
	if r.Purge {
		if err := removed.client.Purge(ctx, removed.target); err != nil {
			return nil, fmt.Errorf("%s is removed, but hecate is still there (%w); add it again to try once more",
				r.Node, err)
		}
	}
	if err := removed.client.Forget(ctx, removed.target); err != nil {
		slog.Warn("cannot forget a host key", "node", r.Node, "error", err)
	}
	return removed.jobs, nil
}

// removal holds the jobs that a node's removal affects, and the means to reach that node one last time.
type removal struct {
	jobs   []job.Ref
	client ssh.Client
	target ssh.Target
}

func (h memberHandlers) removeFromState(ctx context.Context, r clientapi.RemoveRequest) (removal, error) {
	return change(ctx, h.loop, func(s *state.State) (removal, error) {
		target, jobs, err := s.Remove(r)
		return removal{jobs: jobs, client: h.dialer.client, target: target}, err
	})
}

// checkPurge asks a node's agent whether deleting hecate there would lose jobs or data.
func (h memberHandlers) checkPurge(ctx context.Context, r clientapi.RemoveRequest) error {
	conn, err := h.links.connected(ctx, r.Node)
	if err != nil {
		return err
	}
	if conn.link.local {
		return nil // State.Remove refuses this machine
	}
	storeID, err := ask(ctx, h.loop, func(s *state.State) (string, error) { return s.StoreID(), nil })
	if err != nil {
		return err
	}
	_, err = agentapi.MayPurge.Ask(ctx, conn.session, agentapi.PurgeRequest{Store: storeID, Force: r.Force})
	return err
}
