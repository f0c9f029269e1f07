package coordinator

import (
	"context"
	"os"
	"time"

	"hecate/internal/agent"
	"hecate/internal/agentapi"
	"hecate/internal/api"
	"hecate/internal/environ"
	"hecate/internal/home"

	"hecate/internal/store"
	"hecate/internal/swarm"
	"hecate/internal/wire"
	"hecate/profile"
	"hecate/route"
)

// CheckOffline is api.Check for when no coordinator runs. It goes by what is
// remembered of the peers, and starts, dials and stores nothing.
func CheckOffline(ctx context.Context, dir home.Dir, file api.TableFile) ([]string, error) {
	table, err := route.ParseTable(file.Path, file.Data)
	if err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	setup := swarm.Setup{LocalName: home.Hostname(), TablePath: file.Path, Table: swarm.TableFile{Data: file.Data}, Now: time.Now()}
	if HasState(dir) {
		db, err := store.Open(ctx, dir.Path(home.Database))
		if err != nil {
			return nil, err
		}
		defer db.Close()
		if setup.Snapshot, err = db.Load(ctx); err != nil {
			return nil, err
		}
	}
	state := swarm.New(setup)
	if problem := state.Overview().TableError; problem != "" {
		return nil, wire.Invalid.Errorf("%s", problem)
	}
	if err := describeLocal(ctx, state); err != nil {
		return nil, err
	}
	return state.Check(file.Path, table), nil
}

// describeLocal tells the state what this machine's agent would.
func describeLocal(ctx context.Context, state *swarm.State) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	name := state.LocalName()
	login, _ := environ.ReadLogin(ctx, self)
	env := login.Env
	if known, _ := state.NodeDetail(name); known.Version == "" {
		sampler := profile.NewSampler([]string{self, "nvml"})
		defer sampler.Close()
		facts := agentapi.Facts{Host: sampler.Host(), Executors: agent.Executors(env), Profile: &profile.Profile{}}
		facts.Profile.Describe(facts.Host)

		state.Report(name, agentapi.Report{Facts: &facts})
	}
	state.Found(name, env.Have(state.Routine(name).Commands), nil)
	return nil
}
