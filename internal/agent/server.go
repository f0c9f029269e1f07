package agent

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"sync"
	"time"

	"hecate/discovery"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/software/container"
	"hecate/route"
)

// server maps the agent's wire methods to their handlers.
func (a *agent) server() *wire.Server {
	s := wire.Server{Capabilities: agentapi.Capabilities(), Window: 4 << 20}
	agentapi.Identify.Answer(&s, func(context.Context, wire.None) (string, error) { return a.id, nil })
	agentapi.Control.Serve(&s, a.control)
	agentapi.Log.Serve(&s, a.storage.sendLog)
	agentapi.Attach.Serve(&s, a.attach)
	agentapi.Channel.Serve(&s, a.openChannel)
	agentapi.Lookup.Answer(&s, a.lookup)
	agentapi.Measure.Answer(&s, a.monitor.profiler.measureNow)
	agentapi.Supply.Serve(&s, a.stager.supply)
	agentapi.CopyCheckpoint.Serve(&s, a.storage.sendCheckpoint)
	agentapi.Results.Serve(&s, a.storage.listResults)
	agentapi.Fetch.Serve(&s, a.storage.sendResult)
	agentapi.Fetched.Answer(&s, a.storage.fetched)
	agentapi.Clean.Answer(&s, a.storage.clean)
	agentapi.Discard.Answer(&s, a.storage.discard)
	agentapi.Areas.Answer(&s, a.storage.listAreas)
	agentapi.DiskUse.Answer(&s, a.storage.diskUse)
	agentapi.MayPurge.Answer(&s, a.mayPurge)
	agentapi.Sample.Answer(&s, a.sampleJob)
	agentapi.SampleRanks.Answer(&s, a.sampleRanks)
	agentapi.Exec.Answer(&s, a.runCommand)
	agentapi.Needed.Answer(&s, a.inUse)
	a.sharer.register(&s)
	callers := &switchboard{ring: a.ring}
	agentapi.CallQueue.Serve(&s, callers.callQueue)
	agentapi.AnswerJob.Serve(&s, callers.answerJob)
	agentapi.Flood.Serve(&s, flood)
	agentapi.Announce.Answer(&s, func(_ context.Context, on bool) (wire.None, error) {
		a.announce(on)
		return wire.None{}, nil
	})
	agentapi.Announces.Answer(&s, func(context.Context, wire.None) (bool, error) {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.stopAnnouncer != nil, nil
	})
	return &s
}

// announce starts or stops the mDNS announcer.
func (a *agent) announce(on bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case !on && a.stopAnnouncer != nil:
		a.stopAnnouncer()
		a.stopAnnouncer = nil
	case on && a.stopAnnouncer == nil:
		self := discovery.Identity{NodeID: a.id, Name: statedir.Hostname()}
		if me, err := user.Current(); err == nil {
			self.User = me.Username
		}
		var ctx context.Context
		var once sync.Once
		ctx, a.stopAnnouncer = context.WithCancel(a.ctx)
		a.goroutines.Go(func() {
			discovery.Announce(ctx, self, func(err error) { once.Do(func() { slog.Warn(err.Error()) }) })
		})
	}
}

// lookupTime is the total time that a lookup waits for file systems.
const lookupTime = time.Second

// lookup says which programs and paths exist. It leaves out a path that gets no answer, as on a hung mount.
func (a *agent) lookup(ctx context.Context, q agentapi.Question) (agentapi.Answer, error) {
	env := a.login.env(ctx)
	answer := agentapi.Answer{Commands: env.Have(q.Commands), Paths: map[string]bool{}}
	for _, command := range q.Commands {
		if name, isTool := strings.CutPrefix(command, route.ToolPrefix); isTool {
			program, found := env.Find(name)
			answer.Commands[command] = found && container.Runtime(name).Answers(ctx, env, program)
		}
	}
	deadline := time.Now().Add(lookupTime)
	for _, path := range q.Paths {
		answered, err := a.lookups.Do(inHome(path), deadline, func() error {
			_, err := os.Stat(inHome(path))
			return err
		})
		if answered {
			answer.Paths[path] = err == nil
		}
	}
	return answer, nil
}

// flood sends bytes until the caller hangs up, so that the caller can measure the link.
func flood(_ context.Context, _ wire.None, stream wire.Stream[wire.None, []byte]) error {
	block := make([]byte, 32<<10)
	_, _ = rand.Read(block) // random, because ssh may be compressing
	for {
		if err := stream.Send(block); err != nil {
			return err
		}
	}
}
