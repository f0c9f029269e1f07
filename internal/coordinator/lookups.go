package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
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

// witness asks every connected node, and this machine, whether it sees a file that a client has just created.
func (ls *links) witness(ctx context.Context, path string) (seen clientapi.Witnesses, err error) {
	if !filepath.IsAbs(path) || !strings.HasPrefix(filepath.Base(path), snapshot.PartialPrefix) {
		return seen, wire.Invalid.Errorf("%q is not a marker", path)
	}
	if err := ls.loop.awaitNodes(ctx); err != nil {
		return seen, err
	}
	nodes, err := ask(ctx, ls.loop, func(*state.State) (nodes []connection, _ error) {
		for _, l := range ls.byName {
			if l.session != nil {
				nodes = append(nodes, connection{l, l.session})
			}
		}
		return nodes, nil
	})
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	sees := make([]bool, len(nodes))
	var all sync.WaitGroup
	for i, node := range nodes {
		all.Go(func() {
			answer, _ := agentapi.Lookup.Ask(ctx, node.session, agentapi.Question{Paths: []string{path}})
			sees[i] = answer.Paths[path]
		})
	}
	all.Wait()
	for i, node := range nodes {
		if sees[i] {
			seen.Nodes = append(seen.Nodes, node.link.name)
			seen.Coordinator = seen.Coordinator || node.link.local
		}
	}
	slices.Sort(seen.Nodes)
	return seen, err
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
