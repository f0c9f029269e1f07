package agent

import (
	"context"
	"errors"
	"strings"
	"time"

	"hecate/exec"
	"hecate/internal/gang"
	"hecate/internal/health/sampler"
	"hecate/internal/host/concurrent"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
)

// gangLease is how long a gang's part that has not started keeps its place while its coordinator is away.
const gangLease = 30 * time.Second

var errLeaseOver = errors.New("its coordinator did not start it")

// meeting follows a gang's part from its staging to its start. The registry's mu guards it.
type meeting struct {
	endpoint *gang.Endpoint
	members  []gang.Member
	// met is set once it has reached the members, and mayStart once all of them have.
	met, mayStart bool
	news          chan struct{}
}

// applyToGangs carries out the orders that concern gangs. The caller holds mu.
func (reg *registry) applyToGangs(store string, order agentapi.Order) {
	for _, m := range order.Meet {
		for _, at := range reg.find(store, []job.Key{m.Key}) {
			if at.Gang != nil && at.Gang.Rank < len(m.Members) {
				at.meeting.members = m.Members
				concurrent.Wake(at.meeting.news)
			}
		}
	}
	for _, at := range reg.find(store, order.Start) {
		at.meeting.mayStart = true
		concurrent.Wake(at.meeting.news)
	}
}

// meet has a staged part reach the other parts, and returns once all may start.
func (reg *registry) meet(ctx context.Context, at *attempt) (*gang.Roster, error) {
	endpoint, stop, err := gang.Listen()
	if err != nil {
		return nil, err
	}
	defer stop()
	m := &at.meeting
	var members []gang.Member
	if err := reg.reportAndAwait(ctx, at, func() { m.endpoint = &endpoint }, func() bool {
		members = m.members
		return members != nil
	}); err != nil {
		return nil, err
	}
	roster, err := gang.Meet(ctx, at.Gang.Rank, members)
	if err != nil {
		return nil, err
	}
	return roster, reg.reportAndAwait(ctx, at, func() { m.met = true }, func() bool { return m.mayStart })
}

// reportAndAwait makes a change, reports it, and waits for an answer. It calls both functions with mu held.
func (reg *registry) reportAndAwait(ctx context.Context, at *attempt, change func(), answered func() bool) error {
	reg.mu.Lock()
	change()
	reg.statusChanged(at)
	reg.mu.Unlock()
	for heard := time.Now(); time.Since(heard) < gangLease; {
		reg.mu.Lock()
		done := answered()
		if s := reg.sessions[at.Store]; s != nil && s.heardAt.After(heard) {
			heard = s.heardAt
		}
		reg.mu.Unlock()
		if done {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-at.meeting.news:
		case <-time.After(time.Second):
		}
	}
	return errLeaseOver
}

// standsBy reports whether the attempt is a part that only starts processes for the first.
func (at *attempt) standsBy() bool { return at.Gang != nil && at.Gang.Led && at.Gang.Rank > 0 }

// joinGang waits for the other parts of a gang, and tells the job of them.
func (o *outfitter) joinGang(ctx context.Context, at *attempt, spec *exec.Spec) error {
	if at.Gang == nil {
		return nil
	}
	roster, err := o.meet(ctx, at)
	if err != nil {
		return err
	}
	env := roster.Environment(spec.Env, max(1, len(at.Cards)))
	if at.Slurm {
		nodes := strings.Join(roster.Names(ctx), ",")
		env = env.With("SLURM_JOB_NODELIST="+nodes, "SLURM_NODELIST="+nodes)
	}
	if spec.Env = env; !at.Gang.Led {
		return nil
	}
	roster.Dir = spec.WorkDir
	variable, err := roster.Save(at.dir)
	if spec.Env = env.With(variable); err == nil && !at.standsBy() {
		spec.Env, err = roster.MPIEnvironment(spec.Env, at.dir, o.home.Path(programDir, gang.ShellName), at.Gang.MPI)
	}
	return err
}

func (reg *registry) sampleRanks(ctx context.Context, key job.Key) ([]sampler.Rank, error) {
	for at, process := range reg.running() {
		if at.Key != key || at.Gang == nil {
			continue
		}
		members := func() []int {
			_, pids := process.Inspect()
			return withoutKeeper(pids)
		}
		whole := at.Gang.Rank
		if at.Gang.Led {
			whole = sampler.NoRank
		}
		return sampler.WatchRanks(ctx, members, whole, jobSampleLength)
	}
	return nil, errors.New("its part is not running")
}
