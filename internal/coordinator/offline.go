package coordinator

import (
	"context"
	"os"
	"time"

	"hecate/internal/agent"
	"hecate/internal/coordinator/state"
	"hecate/internal/coordinator/store"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/profile"
	"hecate/route"
)

// CheckOffline does the work of clientapi.Check when no coordinator is running. It uses what the store remembers about
// the peers, and starts, dials and stores nothing.
func CheckOffline(ctx context.Context, dir statedir.Dir, file clientapi.TableFile) ([]string, error) {
	table, err := route.ParseTable(file.Path, file.Data)
	if err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	saved, err := loadIfAny(ctx, dir, parentsIn(table))
	if err != nil {
		return nil, err
	}
	s := state.New(state.Setup{
		Snapshot: saved, LocalName: statedir.Hostname(), Now: time.Now(),
		TablePath: file.Path, Table: state.TableFile{Data: file.Data},
	})
	if problem := s.Overview().TableError; problem != "" {
		return nil, wire.Invalid.Errorf("%s", problem)
	}
	if err := describeLocal(ctx, s); err != nil {
		return nil, err
	}
	return s.Views.CheckTable(file.Path, table), nil
}

// loadIfAny returns the saved state, which is empty if no coordinator has ever run here.
func loadIfAny(ctx context.Context, dir statedir.Dir, also []job.ID) (store.Snapshot, error) {
	if !HasState(dir) {
		return store.Snapshot{}, nil
	}
	db, err := store.Open(ctx, dir.Path(statedir.Database))
	if err != nil {
		return store.Snapshot{}, err
	}
	defer db.Close()
	return db.Load(ctx, also...)
}

// describeLocal gives the state the facts about this machine that its agent would report.
func describeLocal(ctx context.Context, s *state.State) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	name := s.LocalName()
	login, _ := environ.ReadLogin(ctx, self)
	env := login.Env
	if known, _ := s.Views.NodeDetail(name); known.Version == "" {
		sampler := profile.NewSampler([]string{self, "nvml"})
		defer sampler.Close()
		facts := agentapi.Facts{Host: sampler.Host(), Executors: agent.Executors(env), Profile: &profile.Profile{}}
		facts.Profile.Describe(facts.Host)
		s.Report(name, agentapi.Report{Facts: &facts})
	}
	s.Nodes.Found(name, env.Have(s.Queue.Lookup(name).Commands), nil)
	return nil
}
