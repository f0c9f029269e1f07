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
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/profile"
	"hecate/route"
)

// CheckOffline is api.Check for when no coordinator runs. It goes by what is
// remembered of the peers, and starts, dials and stores nothing.
func CheckOffline(ctx context.Context, dir statedir.Dir, file clientapi.TableFile) ([]string, error) {
	table, err := route.ParseTable(file.Path, file.Data)
	if err != nil {
		return nil, wire.Invalid.Wrap(err)
	}
	setup := state.Setup{LocalName: statedir.Hostname(), TablePath: file.Path, Table: state.TableFile{Data: file.Data}, Now: time.Now()}
	if HasState(dir) {
		db, err := store.Open(ctx, dir.Path(statedir.Database))
		if err != nil {
			return nil, err
		}
		defer db.Close()
		if setup.Snapshot, err = db.Load(ctx); err != nil {
			return nil, err
		}
	}
	state := state.New(setup)
	if problem := state.Overview().TableError; problem != "" {
		return nil, wire.Invalid.Errorf("%s", problem)
	}
	if err := describeLocal(ctx, state); err != nil {
		return nil, err
	}
	return state.Views.CheckTable(file.Path, table), nil
}

// describeLocal tells the state what this machine's agent would.
func describeLocal(ctx context.Context, state *state.State) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	name := state.LocalName()
	login, _ := environ.ReadLogin(ctx, self)
	env := login.Env
	if known, _ := state.Views.NodeDetail(name); known.Version == "" {
		sampler := profile.NewSampler([]string{self, "nvml"})
		defer sampler.Close()
		facts := agentapi.Facts{Host: sampler.Host(), Executors: agent.Executors(env), Profile: &profile.Profile{}}
		facts.Profile.Describe(facts.Host)

		state.Report(name, agentapi.Report{Facts: &facts})
	}
	state.Nodes.Found(name, env.Have(state.Queue.Lookup(name).Commands), nil)
	return nil
}
