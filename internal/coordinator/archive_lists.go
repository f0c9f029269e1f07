package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/health/ranks"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// This file answers the questions about many jobs, of which some may be archived. Each asks the state first and the
// store second, so that it cannot miss a job that is archived in between.

// recentJobs is how many finished jobs a plain listing shows.
const recentJobs = 20

// list returns the jobs that a query without a Ref may select. sendRows applies its filter on states.
func (a *archive) list(ctx context.Context, q clientapi.JobQuery) (*state.Listing, error) {
	begin := (*state.Views).Unarchived
	switch {
	case q.Under != nil:
		begin = func(v *state.Views) *state.Listing { return v.Descendants(*q.Under) }
	case !q.All && len(q.States) == 0:
		return a.activeAndRecent(ctx, recentJobs)
	}
	listing, err := a.begin(ctx, begin)
	if err != nil || len(q.States) > 0 && !slices.ContainsFunc(q.States, job.State.Ended) {
		return listing, err
	}
	return listing, a.store.Search(ctx, store.Filter{States: q.States, Under: q.Under}, listing.Add)
}

func (a *archive) begin(ctx context.Context, begin func(*state.Views) *state.Listing) (*state.Listing, error) {
	return ask(ctx, a.loop, func(s *state.State) (*state.Listing, error) { return begin(s.Views), nil })
}

// activeAndRecent lists the jobs that are not over and the last few to end, with their ancestors.
func (a *archive) activeAndRecent(ctx context.Context, recent int) (*state.Listing, error) {
	listing, err := a.begin(ctx, (*state.Views).Active)
	if err != nil {
		return nil, err
	}
	archived, err := a.store.Newest(ctx, recent)
	listing.AddRecent(recent, archived)
	return listing, err
}

// latest returns the last few jobs to be submitted, oldest first.
func (a *archive) latest(ctx context.Context, count int) ([]job.ID, error) {
	listing, err := a.begin(ctx, (*state.Views).Unarchived)
	if err != nil {
		return nil, err
	}
	archived, err := a.store.Newest(ctx, count)
	for _, m := range archived {
		listing.Add(m)
	}
	ids := listing.ByAge()
	return ids[max(0, len(ids)-count):], err
}

// recorded returns the jobs of which a query without Refs may select something, oldest first.
func (a *archive) recorded(ctx context.Context, q clientapi.RecordQuery) ([]job.ID, error) {
	filter := store.Filter{Names: q.Names, EndedAfter: time.Now().Add(-q.Ended), Under: q.Of}
	listing, err := a.begin(ctx, func(v *state.Views) *state.Listing { return v.Recorded(q) })
	if err == nil && q.Ended > 0 {
		err = a.store.Search(ctx, filter, listing.Add)
	}
	if err != nil {
		return nil, err
	}
	return listing.ByAge(), nil
}

// sendRows sends the rows of those jobs that are in one of the states, or of all, a page at a time. It skips the jobs
// that have been forgotten. send must not keep the slice, which is reused.
func (a *archive) sendRows(ctx context.Context, ids []job.ID, states []job.State, send func([]clientapi.Job) error) error {
	buffer := make([]clientapi.Job, 0, min(len(ids), jobsPerMessage)) // allocate outside the loop
	for len(ids) > 0 {
		page := ids[:min(len(ids), jobsPerMessage)]
		rows, err := ask(ctx, a.loop, func(s *state.State) ([]clientapi.Job, error) {
			if slices.ContainsFunc(page, func(id job.ID) bool { return !s.Views.HasRow(id) }) {
				return nil, nil
			}
			return s.Views.AppendRows(buffer, page, states), nil
		})
		if err == nil && rows == nil { // some must be read from the store
			page = page[:min(len(page), jobsPerPin)]
			rows, err = askPinned(ctx, a.loop, page, func(s *state.State) ([]clientapi.Job, error) {
				return s.Views.AppendRows(buffer, page, states), nil
			})
		}
		if err != nil {
			return err
		}
		if err := send(rows); err != nil {
			return err
		}
		ids = ids[len(page):]
	}
	return nil
}

// scaling says how the jobs of a type have scaled.
func (a *archive) scaling(ctx context.Context, jobType string) ([]ranks.Size, error) {
	inMemory, err := ask(ctx, a.loop, func(s *state.State) (map[job.ID]ranks.Run, error) { return s.Views.Runs(jobType), nil })
	if err != nil {
		return nil, err
	}
	runs, err := a.store.Runs(ctx, jobType)
	maps.Copy(runs, inMemory)
	return ranks.Scaling(slices.Collect(maps.Values(runs))), err
}

// expireHourly has the archived jobs forgotten as they expire, from now until the coordinator stops.
func (a *archive) expireHourly() {
	for ctx, pause := a.loop.ctx, time.Duration(0); sleep(ctx, pause); pause = time.Hour {
		if err := errors.Join(a.expire(ctx), a.store.Purge(ctx)); err != nil && ctx.Err() == nil {
			slog.Error("cannot forget old jobs", "error", err)
		}
	}
}

// expire deletes a few jobs with each commit, so that no commit is long.
func (a *archive) expire(ctx context.Context) error {
	before, err := ask(ctx, a.loop, func(s *state.State) (time.Time, error) { return s.Archive.ExpiresBefore(), nil })
	if err != nil {
		return err
	}
	if due, err := a.store.AnyEndedBefore(ctx, before); !due {
		return err
	}
	var old []job.ID
	err = a.store.Search(ctx, store.Filter{EndedBefore: before}, func(m store.Match) { old = append(old, m.ID) })
	if err != nil {
		return err
	}
	for some := range slices.Chunk(old, jobsPerPin) {
		_, err := changePinned(ctx, a.loop, some, func(s *state.State) (struct{}, error) {
			s.Queue.ForgetOld(some)
			return struct{}{}, nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
