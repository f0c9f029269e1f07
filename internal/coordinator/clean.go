package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// ledgerAge is how long hecate remembers what it delivered into a directory that gets nothing more.
const ledgerAge = 400 * 24 * time.Hour

// sweep deletes the content that no job needs any more, and returns the bytes that it freed.
func (c *coordinator) sweep(ctx context.Context, thorough bool) int64 {
	needed := func() ([]blob.Bundle, error) {
		return peek(ctx, c, func(s *state.State) []blob.Bundle { return s.Files.Bundles(thorough) })
	}
	ledgers := retention.Policy{Age: ledgerAge, Size: math.MaxInt64}
	return c.outbox.Sweep(needed, thorough) + ledgers.Sweep(c.Home.Path(results.LedgerDir), retention.Free)
}

func (c *coordinator) sweepHourly() {
	for pause := time.Minute; ; pause = time.Hour {
		select {
		case <-c.ctx.Done():
			return
		case <-time.After(pause):
			c.sweep(c.ctx, false)
		}
	}
}

// onDisks calls visit for the named nodes or for all, a few at once, and returns the results in order
// of name. A node that cannot be asked comes with an error.
func onDisks[T any](ctx context.Context, c *coordinator, named []string, visit func(nodeDisk, error) T) ([]T, error) {
	const atOnce = 16
	if err := c.started(ctx); err != nil {
		return nil, err
	}
	names, err := asking(c, c.state.Nodes.Members)(ctx, named)
	if err != nil {
		return nil, err
	}
	results := make([]T, len(names))
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, name := range names {
		group.Go(func() error {
			d := nodeDisk{c: c, name: name}
			l, session, err := c.connected(ctx, name)
			if err == nil {
				d.session, d.local = session, l.local
				err = d.catchUp(ctx)
			}
			results[i] = visit(d, err)
			return nil
		})
	}
	return results, group.Wait()
}

// nodeDisk is what hecate keeps on one node.
type nodeDisk struct {
	c       *coordinator
	name    string
	local   bool
	session *wire.Session
}

// catchUp waits a moment until the node keeps no results for a job that has them already. It hears
// of that only after a commit, which may be later than the job's submitter does.
func (d nodeDisk) catchUp(ctx context.Context) error {
	const tries, pause = 40, 25 * time.Millisecond
	for range tries {
		areas, err := agentapi.Areas.Ask(ctx, d.session, wire.None{})
		if err != nil {
			return err
		}
		behind, err := peek(ctx, d.c, func(s *state.State) (behind bool) {
			for _, area := range areas {
				if area.Owed && strings.HasPrefix(area.Owner, s.StoreID()+"-") && !s.Files.Owes(d.name, area.Owner) {
					s.Files.Settle(d.name, area.Owner)
					behind = true
				}
			}
			return behind
		})
		if !behind {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}

func (c *coordinator) diskUse(ctx context.Context, nodes []string) ([]clientapi.Disk, error) {
	return onDisks(ctx, c, nodes, func(d nodeDisk, err error) clientapi.Disk {
		var disk clientapi.Disk
		if err == nil {
			disk, err = d.measure(ctx)
		}
		if disk.Node = d.name; err != nil {
			disk.Error = err.Error()
		}
		return disk
	})
}

func (d nodeDisk) measure(ctx context.Context) (clientapi.Disk, error) {
	disk, err := agentapi.DiskUse.Ask(ctx, d.session, wire.None{})
	if err != nil {
		return clientapi.Disk{}, err
	}
	if size := d.c.outbox.Usage(); d.local && size > 0 {
		disk.Items = append(disk.Items, agentapi.DiskItem{Kind: agentapi.SnapshotsItem, Files: size})
	}
	slices.SortFunc(disk.Items, func(a, b agentapi.DiskItem) int {
		return cmp.Or(cmp.Compare(b.Bytes(), a.Bytes()), cmp.Compare(a.Job.Job, b.Job.Job))
	})
	return peek(ctx, d.c, func(s *state.State) clientapi.Disk {
		measured := clientapi.Disk{Free: disk.Free}
		for _, item := range disk.Items {
			own := item.Job.Store == s.StoreID()
			if known, _ := s.Jobs.Identity(item.Job.Job); item.Kind == agentapi.JobItem && known == item.Job {
				request, _ := s.Jobs.Request(item.Job.Job)
				item.Name = request.Name()
			}
			measured.Items = append(measured.Items, clientapi.DiskItem{DiskItem: item, Own: own})
		}
		return measured
	})
}

func (c *coordinator) clean(ctx context.Context, r clientapi.CleanRequest) ([]clientapi.Cleaned, error) {
	discard := agentapi.DiscardRequest{Jobs: r.Agreed}
	if r.Job != 0 {
		identity, err := ask(ctx, c, func(s *state.State) (job.Identity, error) {
			if !s.Jobs.Over(r.Job) {
				return job.Identity{}, fmt.Errorf("job %s has not ended; cancel it first", r.Job)
			}
			return s.Jobs.Identity(r.Job)
		})
		if err != nil {
			return nil, err
		}
		discard = agentapi.DiscardRequest{Jobs: []job.Identity{identity}, Logs: true, Force: r.Force}
	}
	return onDisks(ctx, c, r.Nodes, func(d nodeDisk, err error) clientapi.Cleaned {
		cleaned := clientapi.Cleaned{Node: d.name}
		if err == nil {
			err = d.clean(ctx, r, discard, &cleaned)
		}
		if err != nil {
			cleaned.Error = err.Error()
		}
		return cleaned
	})
}

func (d nodeDisk) clean(ctx context.Context, r clientapi.CleanRequest, discard agentapi.DiscardRequest, cleaned *clientapi.Cleaned) error {
	had, err := peek(ctx, d.c, func(s *state.State) []string { return s.Files.Owners(d.name) })
	if err == nil && len(discard.Jobs) > 0 {
		cleaned.Freed, err = agentapi.Discard.Ask(ctx, d.session, discard)
	}
	if err == nil && r.Job == 0 {
		var freed int64
		if freed, err = agentapi.Clean.Ask(ctx, d.session, r.CleanRequest); d.local {
			freed += d.c.sweep(ctx, true)
		}
		cleaned.Freed += freed
	}
	if err != nil {
		return err
	}
	areas, err := agentapi.Areas.Ask(ctx, d.session, wire.None{})
	if err != nil {
		return err
	}
	left, spared := map[string]bool{}, map[job.Identity]bool{}
	for _, area := range areas {
		left[area.Owner] = true
		if key, _ := job.ParseKey(area.Owner); area.Owed && (r.Unfetched || slices.Contains(discard.Jobs, key.Identity())) {
			spared[key.Identity()] = true
		}
	}
	cleaned.Spared = len(spared)
	gone := slices.DeleteFunc(had, func(owner string) bool { return left[owner] })
	d.c.post(func() { d.c.state.Files.Cleaned(d.name, gone) })
	return nil
}
