package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/route"
)

const (
	// lookupTimeout is how long a submission or a new connection waits for nodes to answer a lookup.
	lookupTimeout = 2 * time.Second
	// markerTimeout is how long creating or removing a marker file may take.
	markerTimeout = time.Second
)

// lookups asks nodes which programs and directories they have. A node shares a directory with this machine if it sees
// a marker file that has just been created there under a random name. It runs outside the loop.
type lookups struct {
	// markers keeps a file system that hangs from blocking the lookup.
	markers concurrent.FileWatchdog
}

// run asks all the nodes at once, and posts their answers to the loop before it returns.
func (lk *lookups) run(ctx context.Context, lookup state.Lookup, nodes ...connection) {
	if lookup.Empty() || len(nodes) == 0 {
		return
	}
	question := agentapi.Question{Commands: lookup.Commands}
	sitesByPath := map[string]route.Site{}
	for _, site := range lookup.Sites {
		path := site.Path
		if site.Shared {
			path = filepath.Join(path, snapshot.PartialPrefix+statedir.NewID())
			if responsive := lk.createMarker(path); !responsive {
				continue
			}
			defer lk.removeMarker(path)
		}
		question.Paths = append(question.Paths, path)
		sitesByPath[path] = site
	}

	var all sync.WaitGroup
	for _, node := range nodes {
		all.Go(func() { askNode(ctx, node, question, sitesByPath) })
	}
	all.Wait()
}

// askNode posts a node's answer to the loop. It ignores anything that the node was not asked about.
func askNode(ctx context.Context, node connection, question agentapi.Question, sitesByPath map[string]route.Site) {
	answer, err := agentapi.Lookup.Ask(ctx, node.session, question)
	if err != nil {
		return
	}
	commands, sites := map[string]bool{}, map[route.Site]bool{}
	for _, name := range question.Commands {
		commands[name] = answer.Commands[name]
	}
	for path, site := range sitesByPath {
		if found, answered := answer.Paths[path]; answered {
			sites[site] = found
		}
	}
	node.link.post(func(s *state.State) { s.Nodes.Found(node.link.name, commands, sites) })
}

// createMarker creates an empty file. It returns false if the file system hangs, so that nothing can be concluded.
// Any other failure is ignored: no node sees the file, and so none counts as sharing the directory.
func (lk *lookups) createMarker(path string) (responsive bool) {
	deadline := time.Now().Add(markerTimeout)
	responsive, _ = lk.markers.Do(path, deadline, func() error {
		err := os.WriteFile(path, nil, 0o600)
		if time.Now().After(deadline) { // the caller has given up, and will not remove the file
			_ = os.Remove(path)
		}
		return err
	})
	return responsive
}

func (lk *lookups) removeMarker(path string) {
	_, _ = lk.markers.Do(path, time.Now().Add(markerTimeout), func() error { return os.Remove(path) })
}
