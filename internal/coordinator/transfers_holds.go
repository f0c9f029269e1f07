package coordinator

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/fetch"
	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// holds lists the directories in which results are held for clients, by job.
func (t *transfers) holds() map[job.ID][]string {
	byJob := map[job.ID][]string{}
	entries, _ := os.ReadDir(t.home.Path(fetch.HoldDir))
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), "-")
		if ref, err := job.ParseRef(number); err == nil {
			byJob[ref.Job] = append(byJob[ref.Job], t.home.Path(fetch.HoldDir, entry.Name()))
		}
	}
	return byJob
}

// sweepHolds deletes the holds that no job needs, and returns the bytes freed. If only is not zero, it spares every
// other job's.
func (t *transfers) sweepHolds(ctx context.Context, only job.ID, thorough bool) (freed int64) {
	for id, dirs := range t.holds() {
		if only == 0 || id == only {
			freed += t.sweepHold(ctx, id, dirs, thorough)
		}
	}
	return freed
}

func (t *transfers) sweepHold(ctx context.Context, id job.ID, dirs []string, thorough bool) (freed int64) {
	unlock, err := t.deliveries.LockContext(ctx, id.String())
	if err != nil {
		return 0
	}
	defer unlock()
	// The claim must be on disk first, or a restart would find unclaimed results without their files.
	needed, err := changePinned(ctx, t.loop, []job.ID{id}, func(s *state.State) (bool, error) {
		return s.Files.NeedsHolds(id, thorough), nil
	})
	if err != nil || needed {
		return 0
	}
	for _, dir := range dirs {
		freed += retention.Free(dir)
	}
	return freed
}

// holdUsage returns an item for each job that has a hold.
func (t *transfers) holdUsage(ctx context.Context) ([]agentapi.DiskItem, error) {
	sizes := map[job.ID]int64{}
	for id, dirs := range t.holds() {
		for _, dir := range dirs {
			sizes[id] += retention.Usage(dir)
		}
	}
	var items []agentapi.DiskItem
	itself := func(id job.ID) job.ID { return id }
	err := doPinned(ctx, t.loop, slices.Collect(maps.Keys(sizes)), itself, func(s *state.State, ids []job.ID) error {
		for _, id := range ids {
			item := agentapi.DiskItem{Kind: agentapi.HeldItem, Files: sizes[id]}
			item.Job, _ = s.Jobs.Identity(id)
			if s.Files.NeedsHolds(id, true) {
				item.State = agentapi.Owed
			}
			items = append(items, item)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return items, nil
}
