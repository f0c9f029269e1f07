package coordinator

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/dataset"
	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// nodeDisk measures and cleans what hecate stores on one connected node. It runs outside the loop.
type nodeDisk struct {
	loop      *loop
	transfers *transfers
	node      string
	// local is set for this machine, whose disk also holds the outbox.
	local   bool
	session *wire.Session
}

// catchUp waits up to a second for the node to stop reserving results that have been delivered. The node is told of a
// delivery only after a commit, which can be after the job's submitter has gone on to the next command.
func (d nodeDisk) catchUp(ctx context.Context) error {
	const tries, pause = 40, 25 * time.Millisecond
	for range tries {
		areas, err := agentapi.Areas.Ask(ctx, d.session, wire.None{})
		if err != nil {
			return err
		}
		behind, err := ask(ctx, d.loop, func(s *state.State) (bool, error) { return d.settleDelivered(s, areas), nil })
		if err != nil || !behind {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}

// settleDelivered tells the node about each area that it reserves needlessly, and reports whether there was one.
func (d nodeDisk) settleDelivered(s *state.State, areas []agentapi.Area) (found bool) {
	for _, area := range areas {
		own := strings.HasPrefix(area.Owner, s.StoreID()+"-")
		if area.Owed && own && !s.Files.Owes(d.node, area.Owner) {
			s.Files.Settle(d.node, area.Owner)
			found = true
		}
	}
	return found
}

func (d nodeDisk) measure(ctx context.Context) (clientapi.Disk, error) {
	disk, err := agentapi.DiskUse.Ask(ctx, d.session, wire.None{})
	if err != nil {
		return clientapi.Disk{}, err
	}
	if d.local {
		disk.Add(agentapi.SnapshotsItem, d.transfers.outbox.Usage())
		disk.Add(agentapi.CheckpointsItem, retention.Usage(d.transfers.home.Path(checkpointsDir)))
		disk.Add(agentapi.DataItem, dataset.Uploaded(d.transfers.home).Usage())
		held, err := d.transfers.holdUsage(ctx)
		if err != nil {
			return clientapi.Disk{}, err
		}
		disk.Items = append(disk.Items, held...)
	}
	slices.SortFunc(disk.Items, func(a, b agentapi.DiskItem) int {
		return cmp.Or(cmp.Compare(b.Bytes(), a.Bytes()), cmp.Compare(a.Job.Job, b.Job.Job))
	})
	usage := clientapi.Disk{Free: disk.Free}
	jobOf := func(item agentapi.DiskItem) job.ID { return item.Job.Job }
	err = doPinned(ctx, d.loop, disk.Items, jobOf, func(s *state.State, items []agentapi.DiskItem) error {
		for _, item := range items {
			usage.Items = append(usage.Items, labelItem(s, item))
		}
		return nil
	})
	if err != nil {
		return clientapi.Disk{}, err
	}
	return usage, nil
}

// labelItem adds whether an item belongs to this coordinator, and the name of its job if that is still known.
func labelItem(s *state.State, item agentapi.DiskItem) clientapi.DiskItem {
	ofJob := item.Job.Job != 0 && (item.Kind == agentapi.JobItem || item.Kind == agentapi.HeldItem)
	if known, _ := s.Jobs.Identity(item.Job.Job); ofJob && known == item.Job {
		request, _ := s.Jobs.Request(item.Job.Job)
		item.Name = request.Name()
	}
	return clientapi.DiskItem{DiskItem: item, Own: item.Job.Store == s.StoreID()}
}

// clean deletes files, and tells the state which jobs' files are gone. Even with an error, it returns the bytes freed.
func (d nodeDisk) clean(
	ctx context.Context, r clientapi.CleanRequest, discard agentapi.DiscardRequest,
) (cleaned clientapi.Cleaned, err error) {
	owners, err := d.owners(ctx)
	if err != nil {
		return cleaned, err
	}
	cleaned.Freed, err = d.deleteFiles(ctx, r, discard)
	if err != nil {
		return cleaned, err
	}
	areas, err := agentapi.Areas.Ask(ctx, d.session, wire.None{})
	if err != nil {
		return cleaned, err
	}
	remaining, spared := map[string]bool{}, map[job.Identity]bool{}
	for _, area := range areas {
		remaining[area.Owner] = true
		key, _ := job.ParseKey(area.Owner)
		if area.Owed && (r.Unfetched || slices.Contains(discard.Jobs, key.Identity())) {
			spared[key.Identity()] = true
		}
	}
	if d.local {
		held, _ := d.transfers.holdUsage(ctx) // after an error they are only not counted
		for _, item := range held {
			if item.State == agentapi.Owed && (r.Unfetched || slices.Contains(discard.Jobs, item.Job)) {
				spared[item.Job] = true
			}
		}
	}
	cleaned.Spared = len(spared)
	gone := slices.DeleteFunc(owners, func(owner string) bool { return remaining[owner] })
	return cleaned, d.recordCleaned(context.WithoutCancel(ctx), gone)
}

// owners lists the areas that jobs have finished with, and that are not known to be deleted. One may appear twice.
func (d nodeDisk) owners(ctx context.Context) ([]string, error) {
	var nodeID string
	inMemory, err := ask(ctx, d.loop, func(s *state.State) (owners []string, _ error) {
		owners, nodeID = s.Files.Owners(d.node)
		return owners, nil
	})
	if err != nil {
		return nil, err
	}
	archived, err := d.loop.store.Owners(ctx, nodeID)
	return append(inMemory, archived...), err
}

func (d nodeDisk) recordCleaned(ctx context.Context, owners []string) error {
	jobOf := func(owner string) job.ID {
		key, _ := job.ParseKey(owner)
		return key.Job
	}
	return doPinned(ctx, d.loop, owners, jobOf, func(s *state.State, owners []string) error {
		s.Files.Cleaned(d.node, owners)
		return nil
	})
}

// deleteFiles deletes the named jobs' files and then, unless the request is for one job, whatever else can go.
func (d nodeDisk) deleteFiles(
	ctx context.Context, r clientapi.CleanRequest, discard agentapi.DiscardRequest,
) (freed int64, err error) {
	if len(discard.Jobs) > 0 {
		freed, err = agentapi.Discard.Ask(ctx, d.session, discard)
	}
	if d.local && r.Job != 0 {
		if r.Force {
			d.loop.post(func(s *state.State) { s.Files.GiveUpHolds(r.Job) })
		}
		freed += d.transfers.sweepHolds(ctx, r.Job, true) + d.transfers.sweepCheckpoints(ctx, r.Job, true)
	}
	if err != nil || r.Job != 0 {
		return freed, err
	}
	more, err := agentapi.Clean.Ask(ctx, d.session, r.CleanRequest)
	if d.local {
		more += d.transfers.sweep(ctx, true)
	}
	return freed + more, err
}
