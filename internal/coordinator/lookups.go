package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/snapshot"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// lookPatience is how long a submission waits for nodes to look for its programs and its directory.
const lookPatience = 2 * time.Second

// prepare makes sure that a decision about a job rests on fresh facts: a program
// that was installed a moment ago must not get the job rejected.
func (c *coordinator) prepare(ctx context.Context, sub clientapi.Submission) error {
	if err := c.started(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	type doubt struct {
		lookup   state.Lookup
		sessions map[*link]*wire.Session
	}
	d, _ := peek(ctx, c, func(s *state.State) doubt {
		lookup, nodes := s.Admission.Lookup(sub)
		d := doubt{lookup, map[*link]*wire.Session{}}
		for _, name := range nodes {
			if session := c.sessionOf(name); session != nil {
				d.sessions[c.links[name]] = session
			}
		}
		return d
	})
	c.lookFor(ctx, d.lookup, d.sessions)
	return nil
}

// lookOnce asks a node what the table and the waiting jobs need to know, and waits that long for the answer.
func (l *link) lookOnce(ctx context.Context, session *wire.Session, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lookup, _ := peek(ctx, l.c, func(s *state.State) (lookup state.Lookup) {
		if l.current() {
			lookup = s.Queue.Lookup(l.name)
		}
		return lookup
	})
	l.c.lookFor(ctx, lookup, map[*link]*wire.Session{l: session})
}

// lookFor asks nodes about programs and directories. The proof that a node shares a
// directory is that it sees a file which has just been made there under a random name.
func (c *coordinator) lookFor(ctx context.Context, lookup state.Lookup, sessions map[*link]*wire.Session) {
	if lookup.Empty() || len(sessions) == 0 {
		return
	}
	question, siteOf := agentapi.Question{Commands: lookup.Commands}, map[string]route.Site{}
	for _, site := range lookup.Sites {
		path := site.Path
		if site.Shared {
			path = filepath.Join(path, snapshot.PartialPrefix+statedir.NewID())
			remove, answered := c.makeProof(path)
			if !answered {
				continue
			}
			defer remove()
		}
		question.Paths, siteOf[path] = append(question.Paths, path), site
	}

	var all sync.WaitGroup
	defer all.Wait()
	for l, session := range sessions {
		all.Go(func() {
			answer, err := agentapi.Lookup.Ask(ctx, session, question)
			if err != nil {
				return
			}
			commands, sites := map[string]bool{}, map[route.Site]bool{}
			for _, name := range lookup.Commands {
				commands[name] = answer.Commands[name]
			}
			for path, site := range siteOf {
				if found, answered := answer.Paths[path]; answered {
					sites[site] = found
				}
			}
			l.post(func(s *state.State) { s.Nodes.Found(l.name, commands, sites) })
		})
	}
}

// makeProof makes an empty file. Where it cannot be made, no peer is proven to share the directory.
// answered is false if the file system hangs, which proves nothing either way.
func (c *coordinator) makeProof(path string) (remove func(), answered bool) {
	const patience = time.Second
	deadline := time.Now().Add(patience)
	answered, _ = c.proofs.Do(path, deadline, func() error {
		err := os.WriteFile(path, nil, 0o600)
		if time.Now().After(deadline) { // nobody else will
			_ = os.Remove(path)
		}
		return err
	})
	return func() { _, _ = c.proofs.Do(path, time.Now().Add(patience), func() error { return os.Remove(path) }) }, answered
}
