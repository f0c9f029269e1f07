package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"hecate/internal/files/retention"
	"hecate/internal/host/daemon"
	"hecate/internal/host/ledger"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// mayPurge returns an error if removing hecate from this machine would destroy something that is not the caller's,
// or that takes --force.
func (a *agent) mayPurge(ctx context.Context, r agentapi.PurgeRequest) (wire.None, error) {
	shared, running, ended := a.otherUse(r.Store)
	if local, err := (daemon.Daemon{Name: daemon.Coordinator, Home: a.home}).Dial(ctx); err == nil {
		local.Close()
		shared = true
	}
	_, statErr := os.Stat(a.home.Path(statedir.Database))
	hasQueue := statErr == nil
	const other = "of another coordinator, or of a database that was moved away"
	var err error
	switch {
	case shared:
		err = errors.New("another coordinator uses it")
	case running > 0:
		err = fmt.Errorf("it runs %s %s; wait, or stop the work on the node", text.Count(running, "job"), other)
	case r.Force:
	case ended > 0:
		err = fmt.Errorf("it holds the results of %s %s; --force deletes them", text.Count(ended, "job"), other)
	case hasQueue:
		err = errors.New("it has a queue of its own; --force deletes that too")
	default:
		err = a.storage.checkAllFetched()
	}
	return wire.None{}, err
}

// otherUse reports whether several coordinators are connected, and counts the attempts that are not store's.
func (reg *registry) otherUse(store string) (shared bool, running, ended int) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	for _, at := range reg.attempts {
		switch {
		case at.Store == store:
		case reg.active[at]:
			running++
		default:
			ended++
		}
	}
	return len(reg.sessions) > 1, running, ended
}

func (st *storage) checkAllFetched() error {
	unfetched := 0
	for _, v := range st.volumes.list() {
		unfetched += v.areas.Unfetched()
	}
	if unfetched == 0 {
		return nil
	}
	const advice = "`hecate get` fetches them, and --force deletes them"
	return fmt.Errorf("it holds files of %s that nobody has fetched; %s", text.Count(unfetched, "job"), advice)
}

// Purge stops this machine's agent and deletes all hecate's files. Other machines' files in a shared home stay.
func Purge(ctx context.Context, dir statedir.Dir) error {
	_, err := daemon.UninstallService(ctx)
	d := daemon.Daemon{Name: daemon.Agent, Home: dir}
	if session, dialErr := d.Dial(ctx); dialErr == nil {
		err = errors.Join(err, d.Stop(ctx, session))
	}
	ledger.Remove(dir)
	paths := []string{dir.Sockets, dir.Machine}
	for _, stage := range stageDirs(dir) {
		defer os.Remove(filepath.Dir(stage)) // succeeds only if it is empty
		paths = append(paths, stage)
	}
	if !hasOtherMachines(dir) {
		defer os.Remove(dir.Root)
		paths = append(paths, filepath.Join(dir.Root, "bin"), filepath.Join(dir.Root, "agents"))
	}
	for _, path := range paths {
		if !retention.Remove(path) {
			err = errors.Join(err, fmt.Errorf("cannot delete %s", path))
		}
	}
	return err
}

// hasOtherMachines reports whether another machine keeps its state under the same root.
func hasOtherMachines(dir statedir.Dir) bool {
	ids, _ := filepath.Glob(filepath.Join(dir.Root, "*", "node-id"))
	return slices.ContainsFunc(ids, func(id string) bool { return filepath.Dir(id) != dir.Machine })
}
