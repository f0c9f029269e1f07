package coordinator

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/internal/agentapi"
	"hecate/internal/api"
	"hecate/internal/home"
	"hecate/internal/snapshot"
	"hecate/internal/swarm"
	"hecate/internal/wire"
	"hecate/route"
)

// lookPatience is how long a submission waits for nodes to look for its programs and its directory.
const lookPatience = 2 * time.Second

// prepare makes sure that a decision about a job rests on fresh facts: a program
// that was installed a moment ago must not get the job rejected.
func (c *coordinator) prepare(ctx context.Context, sub api.Submission) error {
	if err := c.started(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lookPatience)
	defer cancel()
	type doubt struct {
		lookup   swarm.Lookup
		sessions map[*link]*wire.Session
	}
	d, _ := peek(ctx, c, func(s *swarm.State) doubt {
		lookup, nodes := s.Doubts(sub)
		d := doubt{lookup, map[*link]*wire.Session{}}
		for _, name := range nodes {
			if session := c.sessionOf(name); session != nil {
				d.sessions[c.links[name]] = session
			}
		}
		return d
	})
	lookFor(ctx, d.lookup, d.sessions)
	return nil
}

func (l *link) lookOnce(ctx context.Context, session *wire.Session) {
	lookup, _ := peek(ctx, l.c, func(s *swarm.State) (lookup swarm.Lookup) {
		if l.current() {
			lookup = s.Routine(l.name)
		}
		return lookup
	})
	lookFor(ctx, lookup, map[*link]*wire.Session{l: session})
}

// lookFor asks nodes about programs and directories. The proof that a node shares a
// directory is that it sees a file which has just been made there under a random name.
func lookFor(ctx context.Context, lookup swarm.Lookup, sessions map[*link]*wire.Session) {
	if lookup.Empty() || len(sessions) == 0 {
		return
	}
	question := agentapi.Question{Commands: lookup.Commands}
	for _, site := range lookup.Sites {
		path := site.Path
		if site.Shared {
			path = filepath.Join(path, snapshot.PartialPrefix+home.NewID())
			_ = os.WriteFile(path, nil, 0o600) // where it cannot be made, no peer is proven to share it
			defer os.Remove(path)
		}
		question.Paths = append(question.Paths, path)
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
			for i, site := range lookup.Sites {
				sites[site] = answer.Paths[question.Paths[i]]
			}
			l.post(func(s *swarm.State) { s.Found(l.name, commands, sites) })
		})
	}
}
