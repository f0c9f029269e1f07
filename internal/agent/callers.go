package agent

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"hecate/internal/gang"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// answerTimeout is how long a job waits for a connected coordinator to take its call.
const answerTimeout = 10 * time.Second

type tunnelStream = wire.Stream[agentapi.Tunnelled, []byte]

// switchboard joins the calls of jobs to those of their coordinators. It passes bytes on, and reads none of them: what
// a job may ask is up to its coordinator.
type switchboard struct {
	// ring puts a caller in its coordinator's next report, and returns a context that ends with that connection.
	ring func(agentapi.Caller) (context.Context, error)

	mu      sync.Mutex
	last    int64
	waiting map[agentapi.Caller]waitingCaller
}

type waitingCaller struct {
	says <-chan agentapi.Tunnelled
	// answered receives what the coordinator says.
	answered chan (<-chan agentapi.Tunnelled)
}

// callQueue serves a job's end of a tunnel.
func (b *switchboard) callQueue(_ context.Context, first agentapi.Tunnelled, stream tunnelStream) error {
	w := waitingCaller{says: stream.More, answered: make(chan (<-chan agentapi.Tunnelled), 1)}
	caller := b.add(first.Caller.Key, w)
	defer b.take(caller)
	connected, err := b.ring(caller)
	if err != nil {
		return err
	}
	select {
	case coordinator := <-w.answered:
		return passOn(connected, coordinator, stream)
	case <-connected.Done():
	case <-time.After(answerTimeout):
	}
	return wire.Away.Errorf("the queue does not answer")
}

// answerJob serves a coordinator's end of a tunnel.
func (b *switchboard) answerJob(ctx context.Context, first agentapi.Tunnelled, stream tunnelStream) error {
	w, ok := b.take(first.Caller)
	if !ok {
		return nil
	}
	w.answered <- stream.More
	return passOn(ctx, w.says, stream)
}

func passOn(ctx context.Context, from <-chan agentapi.Tunnelled, to tunnelStream) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case message, open := <-from:
			if !open {
				return nil
			}
			if err := to.Send(message.Data); err != nil {
				return err
			}
		}
	}
}

func (b *switchboard) add(key job.Key, w waitingCaller) agentapi.Caller {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.waiting == nil {
		b.waiting = map[agentapi.Caller]waitingCaller{}
	}
	b.last++
	caller := agentapi.Caller{Key: key, Number: b.last}
	b.waiting[caller] = w
	return caller
}

func (b *switchboard) take(caller agentapi.Caller) (waitingCaller, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	w, ok := b.waiting[caller]
	delete(b.waiting, caller)
	return w, ok
}

// ring implements switchboard.ring.
func (reg *registry) ring(caller agentapi.Caller) (context.Context, error) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	switch at, s := reg.attempts[caller.Key], reg.sessions[caller.Key.Store]; {
	case at == nil || !reg.active[at]:
		return nil, fmt.Errorf("job %s has ended, so its processes can no longer use its queue", caller.Key.Ref)
	case s == nil:
		return nil, wire.Away.Errorf("the queue is not connected to this node")
	default:
		s.callers = append(s.callers, caller)
		s.notify()
		return s.ctx, nil
	}
}

// programDir is the directory, in the state directory, that puts hecate on a job's PATH.
const programDir = "path"

// linkProgram makes programDir lead to the running agent's program. If that fails, jobs do not find hecate.
func linkProgram(home statedir.Dir, binary string) {
	_ = os.MkdirAll(home.Path(programDir), 0o700)
	_ = statedir.Relink(binary, home.Path(programDir, "hecate"))
	_ = statedir.Relink(binary, home.Path(programDir, gang.ShellName))
}

// withQueue adds the variables by which a job's hecate finds the job's queue, or learns that it may not. dir is where
// the job starts.
func withQueue(env environ.Env, home statedir.Dir, offer *agentapi.Offer, dir string) environ.Env {
	if !offer.MaySubmit {
		if _, ownPath := environ.Env(offer.Env).Lookup("PATH"); offer.Slurm || !ownPath && offer.Batch == nil {
			env = env.With("PATH=" + env.Get("PATH") + ":" + home.Path(programDir)) // so that the error can name the flag
		}
		return env.With(agentapi.ParentVariable + "=:" + home.Root)
	}
	key := offer.Key
	if offer.Plan.Project != "" {
		env = env.With(agentapi.TreeVariable + "=" + strings.TrimSuffix(dir, "/"+offer.Plan.Start))
	}
	return env.With("PATH="+home.Path(programDir)+":"+env.Get("PATH"),
		agentapi.ParentVariable+"="+key.String()+":"+home.Root)
}
