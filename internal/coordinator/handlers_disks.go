package coordinator

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// parallelDisks is how many nodes are measured or cleaned at once.
const parallelDisks = 16

// diskHandlers answers the calls that fetch, measure and delete what hecate stores on the nodes.
type diskHandlers struct {
	loop      *loop
	links     *links
	transfers *transfers
}

func (h diskHandlers) register(s *wire.Server) {
	clientapi.Get.Serve(s, h.get)
	clientapi.DiskUse.Answer(s, h.diskUse)
	clientapi.Clean.Answer(s, h.clean)
}

func (h diskHandlers) get(
	ctx context.Context, r clientapi.GetRequest, stream wire.Stream[clientapi.GetRequest, clientapi.Fetching],
) error {
	if err := h.loop.awaitNodes(ctx); err != nil {
		return err
	}
	places, err := ask(ctx, h.loop, func(s *state.State) ([]state.Collection, error) { return s.Files.Places(r) })
	if err != nil {
		return err
	}
	var failures []error
	for _, place := range places {
		f := fetchFor(r, place)
		f.onEvent = func(event clientapi.Fetching) { _ = stream.Send(event) }
		failures = append(failures, h.runFetch(ctx, f))
	}
	if err := errors.Join(failures...); err != nil {
		return errors.New(err.Error()) // do not wrap: the client would take a node's broken connection for its own
	}
	return nil
}

// runFetch runs a fetch over its node's connection, and tells the state what is left there.
func (h diskHandlers) runFetch(ctx context.Context, f *fetch) error {
	conn, err := h.links.connected(ctx, f.Place.Node)
	if err != nil {
		if wire.AsError(err).Kind == wire.Invalid {
			err = errors.New("that node has been removed; `hecate add` it again")
		}
		return fmt.Errorf("job %s has files on %s, but %w", f.Job, f.Place.Node, err)
	}
	f.session = conn.session
	outcome, err := h.transfers.fetch(ctx, f)
	if err != nil {
		return err
	}
	h.loop.post(func(s *state.State) { s.Files.Fetched(f.Collection, outcome) })
	return nil
}

func (h diskHandlers) diskUse(ctx context.Context, nodes []string) ([]clientapi.Disk, error) {
	names, err := h.links.members(ctx, nodes)
	if err != nil {
		return nil, err
	}
	return mapNodes(names, func(node string) (usage clientapi.Disk) {
		disk, err := h.open(ctx, node)
		if err == nil {
			usage, err = disk.measure(ctx)
		}
		usage.Node, usage.Error = node, errorText(err)
		return usage
	}), nil
}

func (h diskHandlers) clean(ctx context.Context, r clientapi.CleanRequest) ([]clientapi.Cleaned, error) {
	discard, err := h.jobsToDiscard(ctx, r)
	if err != nil {
		return nil, err
	}
	names, err := h.links.members(ctx, r.Nodes)
	if err != nil {
		return nil, err
	}
	return mapNodes(names, func(node string) (cleaned clientapi.Cleaned) {
		disk, err := h.open(ctx, node)
		if err == nil {
			cleaned, err = disk.clean(ctx, r, discard)
		}
		cleaned.Node, cleaned.Error = node, errorText(err)
		return cleaned
	}), nil
}

// jobsToDiscard returns the jobs whose files a request deletes by name.
func (h diskHandlers) jobsToDiscard(ctx context.Context, r clientapi.CleanRequest) (agentapi.DiscardRequest, error) {
	if r.Job == 0 {
		return agentapi.DiscardRequest{Jobs: r.Agreed}, nil
	}
	identity, err := ask(ctx, h.loop, func(s *state.State) (job.Identity, error) {
		if !s.Jobs.Over(r.Job) {
			return job.Identity{}, fmt.Errorf("job %s has not ended; cancel it first", r.Job)
		}
		return s.Jobs.Identity(r.Job)
	})
	return agentapi.DiscardRequest{Jobs: []job.Identity{identity}, Logs: true, Force: r.Force}, err
}

// open returns the disk of a node that is up, once the node knows which results have been delivered.
func (h diskHandlers) open(ctx context.Context, node string) (nodeDisk, error) {
	conn, err := h.links.connected(ctx, node)
	if err != nil {
		return nodeDisk{}, err
	}
	disk := nodeDisk{loop: h.loop, transfers: h.transfers, node: node, local: conn.link.local, session: conn.session}
	return disk, disk.catchUp(ctx)
}

// mapNodes calls visit for each node, a few at once, and returns the results in the order of the nodes.
func mapNodes[T any](nodes []string, visit func(node string) T) []T {
	results := make([]T, len(nodes))
	var group errgroup.Group
	group.SetLimit(parallelDisks)
	for i, node := range nodes {
		group.Go(func() error {
			results[i] = visit(node)
			return nil
		})
	}
	_ = group.Wait() // no function returns an error
	return results
}

// errorText returns an error's message, or "" for nil.
func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
