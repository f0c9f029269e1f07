package coordinator

import (
	"context"
	"slices"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// jobsPerPin is how many jobs are in memory at a time for a command that goes through any number of them.
const jobsPerPin = 200

// pin brings archived jobs into memory, and keeps them there until it is released. The state takes a job that is not
// in memory for one that has been forgotten, so a job that may have finished must be pinned before the state is asked
// about it. A pin is used by one goroutine, outside the loop.
type pin struct {
	loop *loop
	// held is used only in the loop.
	held state.Pin
}

func (l *loop) newPin() *pin { return &pin{loop: l} }

// release must follow newPin, even after an error.
func (p *pin) release() { p.loop.post(func(s *state.State) { s.Archive.Release(&p.held) }) }

// addChosen pins the jobs that choose returns. Those that do not exist are not an error.
func (p *pin) addChosen(ctx context.Context, choose func(*state.State) []job.ID) error {
	absent, err := ask(ctx, p.loop, func(s *state.State) ([]job.ID, error) {
		return s.Archive.Pin(&p.held, choose(s)...), nil
	})
	if err != nil || len(absent) == 0 {
		return err
	}
	set, err := p.loop.store.Jobs(ctx, absent)
	if err == nil {
		p.loop.post(func(s *state.State) { s.Archive.Recall(set) })
	}
	return err
}

func (p *pin) add(ctx context.Context, ids ...job.ID) error {
	return p.addChosen(ctx, func(*state.State) []job.ID { return ids })
}

// addRefs pins the jobs of refs, and puts the ended tasks among refs back into memory.
func (p *pin) addRefs(ctx context.Context, refs ...job.Ref) error {
	if err := p.add(ctx, jobsOf(refs)...); err != nil {
		return err
	}
	for _, ref := range refs {
		if ref.Task == job.Whole || p.hasTask(ctx, ref) {
			continue
		}
		p.loop.catchUp(ctx)
		found, err := p.loop.store.Tasks(ctx, ref.Job, ref.Task, ref.Task)
		if err != nil {
			return err
		}
		if len(found) == 1 {
			p.loop.post(func(s *state.State) { s.Jobs.CacheTask(found[0]) })
		}
	}
	return nil
}

func (p *pin) hasTask(ctx context.Context, ref job.Ref) bool {
	_, err := ask(ctx, p.loop, func(s *state.State) (clientapi.Job, error) { return s.Views.Progress(ref) })
	return err == nil
}

// addParents pins the jobs that a submission comes after.
func (p *pin) addParents(ctx context.Context, sub clientapi.Submission) error {
	return p.addChosen(ctx, func(s *state.State) []job.ID { return s.Admission.Parents(sub) })
}

// addToken pins any job that has a submission's token, or is given it later. The token may be empty.
func (p *pin) addToken(ctx context.Context, token string) error {
	if token == "" {
		return nil
	}
	err := p.loop.do(ctx, func(s *state.State) error {
		s.Archive.PinToken(&p.held, token)
		return nil
	})
	if err != nil {
		return err
	}
	id, err := p.loop.store.WithToken(ctx, token)
	if err != nil || id == 0 {
		return err
	}
	return p.add(ctx, id)
}

// addForAmendment pins what a retry or an update needs besides the job itself, which must be pinned already. No job is
// archived from then until the pin is released.
func (p *pin) addForAmendment(ctx context.Context, a clientapi.Amendment) error {
	p.loop.post(func(s *state.State) { s.Archive.Pause(&p.held) })

	// A retry revives the jobs that its job's failure has cancelled, and those that they have cancelled in turn.
	revived, err := p.addReachable(ctx, []job.ID{a.Ref.Job}, p.cancelledBy)
	if err != nil {
		return err
	}
	if err := p.addChosen(ctx, func(s *state.State) []job.ID { return s.Queue.Parents(revived...) }); err != nil {
		return err
	}

	// A new parent must not come after the job, through however many others.
	added, err := ask(ctx, p.loop, func(s *state.State) ([]job.ID, error) { return s.Admission.AddedParents(a), nil })
	if err != nil {
		return err
	}
	_, err = p.addReachable(ctx, added, func(ctx context.Context, id job.ID) ([]job.ID, error) {
		return ask(ctx, p.loop, func(s *state.State) ([]job.ID, error) { return s.Queue.Parents(id), nil })
	})
	return err
}

// cancelledBy returns the jobs that were cancelled because of how a parent ended.
func (p *pin) cancelledBy(ctx context.Context, parent job.ID) ([]job.ID, error) {
	inMemory, err := ask(ctx, p.loop, func(s *state.State) ([]job.ID, error) { return s.Queue.CancelledBy(parent), nil })
	if err != nil {
		return nil, err
	}
	archived, err := p.loop.store.CancelledBy(ctx, parent)
	return append(inMemory, archived...), err
}

// addReachable pins some jobs, and all those to which links lead from them. It returns all that it has pinned.
func (p *pin) addReachable(
	ctx context.Context, from []job.ID, links func(context.Context, job.ID) ([]job.ID, error),
) (all []job.ID, err error) {
	seen := map[job.ID]bool{}
	for len(from) > 0 {
		if err := p.add(ctx, from...); err != nil {
			return nil, err
		}
		var next []job.ID
		for _, id := range from {
			if seen[id] {
				continue
			}
			seen[id], all = true, append(all, id)
			linked, err := links(ctx, id)
			if err != nil {
				return nil, err
			}
			next = append(next, linked...)
		}
		from = next
	}
	return all, nil
}

// askPinned is ask for a function that needs some jobs in memory.
func askPinned[T any](ctx context.Context, l *loop, ids []job.ID, f func(*state.State) (T, error)) (none T, _ error) {
	p := l.newPin()
	defer p.release()
	if err := p.add(ctx, ids...); err != nil {
		return none, err
	}
	return ask(ctx, l, f)
}

// changePinned is change for a function that needs some jobs in memory.
func changePinned[T any](ctx context.Context, l *loop, ids []job.ID, f func(*state.State) (T, error)) (none T, _ error) {
	p := l.newPin()
	defer p.release()
	if err := p.add(ctx, ids...); err != nil {
		return none, err
	}
	return change(ctx, l, f)
}

// doPinned calls f in the loop for a few items at a time, with the job of each item in memory.
func doPinned[T any](ctx context.Context, l *loop, items []T, jobOf func(T) job.ID, f func(*state.State, []T) error) error {
	for some := range slices.Chunk(items, jobsPerPin) {
		ids := make([]job.ID, len(some))
		for i, item := range some {
			ids[i] = jobOf(item)
		}
		_, err := askPinned(ctx, l, ids, func(s *state.State) (struct{}, error) { return struct{}{}, f(s, some) })
		if err != nil {
			return err
		}
	}
	return nil
}

func jobsOf(refs []job.Ref) []job.ID {
	ids := make([]job.ID, len(refs))
	for i, ref := range refs {
		ids[i] = ref.Job
	}
	return ids
}
