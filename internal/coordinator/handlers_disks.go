package coordinator

import (
	"context"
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

// diskHandlers answers the calls that measure and delete what hecate stores on the nodes.
type diskHandlers struct {
	loop      *loop
	links     *links
	transfers *transfers
}

func (h diskHandlers) register(s *wire.Server) {
	clientapi.DiskUse.Answer(s, h.diskUse)
	clientapi.Clean.Answer(s, h.clean)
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
	if r.Job != 0 {
		h.loop.post(func(s *state.State) { s.Effects.EraseTails(r.Job) })
		h.loop.catchUp(ctx)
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
	identity, err := askPinned(ctx, h.loop, []job.ID{r.Job}, func(s *state.State) (job.Identity, error) {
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
