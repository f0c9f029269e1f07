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
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// mayPurge says what would be lost if hecate left this machine, that is not the asker's to give up.
func (a *agent) mayPurge(ctx context.Context, r agentapi.PurgeRequest) (wire.None, error) {
	a.mu.Lock()
	shared, running, ended := len(a.sessions) > 1, 0, 0 // of other stores' attempts
	for _, at := range a.attempts {
		if at.Store != r.Store && a.holding[at] {
			running++
		} else if at.Store != r.Store {
			ended++
		}
	}
	a.mu.Unlock()
	own, noCoordinator := daemon.Daemon{Name: daemon.Coordinator, Home: a.home}.Dial(ctx)
	if noCoordinator == nil {
		own.Close()
	}
	const other = " of another coordinator, or of a database that was moved away"
	switch _, noQueue := os.Stat(a.home.Path(statedir.Database)); {
	case shared || noCoordinator == nil:
		return wire.None{}, errors.New("another coordinator uses it")
	case running > 0:
		return wire.None{}, errors.New("it runs " + text.Count(running, "job") + other + "; wait, or end that on the node")
	case ended > 0 && !r.Force:
		return wire.None{}, errors.New("it holds the results of " + text.Count(ended, "job") + other + "; --force deletes them")
	case noQueue == nil && !r.Force:
		return wire.None{}, errors.New("it has a queue of its own; --force deletes that too")
	}
	unfetched := 0
	for _, d := range a.volumes.list() {
		unfetched += d.areas.Unfetched()
	}
	if unfetched > 0 && !r.Force {
		return wire.None{}, fmt.Errorf("it holds files of %s that nobody has fetched; `hecate get` fetches them, and --force deletes them", text.Count(unfetched, "job"))
	}
	return wire.None{}, nil
}

// Purge stops this machine's agent, and deletes all that hecate has put there. What other machines keep in a shared home stays.
func Purge(ctx context.Context, dir statedir.Dir) error {
	_, err := daemon.UninstallService(ctx)
	d := daemon.Daemon{Name: daemon.Agent, Home: dir}
	if session, notRunning := d.Dial(ctx); notRunning == nil {
		err = errors.Join(err, d.Stop(ctx, session))
	}
	doomed := []string{dir.Sockets, dir.Machine}
	for _, stage := range stageDirs(dir) {
		defer os.Remove(filepath.Dir(stage)) // if it is empty
		doomed = append(doomed, stage)
	}
	if machines, _ := filepath.Glob(filepath.Join(dir.Root, "*", "node-id")); !slices.ContainsFunc(machines, func(id string) bool { return filepath.Dir(id) != dir.Machine }) {
		defer os.Remove(dir.Root)
		doomed = append(doomed, filepath.Join(dir.Root, "bin"), filepath.Join(dir.Root, "agents"))
	}
	for _, path := range doomed {
		if !retention.Remove(path) {
			err = errors.Join(err, fmt.Errorf("cannot delete %s", path))
		}
	}
	return err
}
