package agent

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	osexec "os/exec"
	"slices"
	"sync"
	"time"

	"hecate/exec"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/profile"
)

const (
	measureTimeout = time.Minute
)

// profiler keeps the node's profiles, and takes a new one daily, when the node is idle.
type profiler struct {
	agent   *agent
	changed func()
	turn    chan struct{} // held while measuring

	mu      sync.Mutex
	history profile.History
	host    profile.Host
	abort   context.CancelFunc // stops a scheduled measurement
	pace    profilePace
}

func newProfiler(a *agent, changed func()) *profiler {
	p := &profiler{agent: a, changed: changed, turn: make(chan struct{}, 1), pace: newProfilePace(time.Now())}
	if data, err := os.ReadFile(a.home.Path("profiles")); err == nil {
		if p.history, err = wire.Unmarshal[profile.History](data); err != nil {
			slog.Warn("the saved profiles cannot be read; measuring afresh", "error", err)
		}
	}
	return p
}

// ensureBaseline takes a fast profile if none matches the machine's current CPU.
func (p *profiler) ensureBaseline(host profile.Host) {
	p.mu.Lock()
	p.history = slices.DeleteFunc(p.history, func(old profile.Profile) bool {
		return old.Host.Cores != host.Cores || old.Host.CPU != host.CPU
	})
	known := len(p.history) > 0
	p.mu.Unlock()
	if known {
		return
	}
	if _, err := p.measureNow(p.agent.ctx, agentapi.MeasureRequest{Fast: true}); err != nil {
		slog.Warn("cannot profile this node", "error", err)
		p.save(profile.Profile{
			NodeID: p.agent.id, Host: host, Fast: true, Caveat: "the benchmarks failed: " + err.Error(),
		})
	}
}

// baseline returns the profile to route by, updated with the detected hardware, and any note of a slowdown.
func (p *profiler) baseline(host profile.Host) (*profile.Profile, string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.host = host
	baseline, _ := p.history.Baseline()
	baseline.Describe(host)
	return &baseline, p.history.Slowdown()
}

// state returns the contention probe's baseline, and whether a benchmark is running.
func (p *profiler) state() (probe time.Duration, measuring bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	baseline, _ := p.history.Baseline()
	return baseline.Probe, len(p.turn) > 0
}

// measureIfDue starts a measurement if one is due and the sample shows an idle node.
func (p *profiler) measureIfDue(sample profile.Sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	baseline, _ := p.history.Baseline()
	if !p.pace.due(time.Now(), baseline, sample) || slices.Contains(p.host.Tags, "battery") {
		return
	}
	p.pace.tried(time.Now())
	ctx, abort := context.WithCancel(p.agent.ctx)
	p.abort = abort
	p.agent.goroutines.Go(func() {
		defer abort()
		if _, err := p.measureNow(ctx, agentapi.MeasureRequest{}); err != nil && ctx.Err() == nil {
			slog.Warn("cannot profile this node", "error", err)
		}
	})
}

// yield stops a scheduled measurement, because a job is about to start.
func (p *profiler) yield() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.abort != nil {
		p.abort()
	}
}

// measureNow runs the benchmarks in a child process, so that their large arrays do not stay in the agent's memory.
func (p *profiler) measureNow(ctx context.Context, request agentapi.MeasureRequest) (profile.Profile, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return profile.Profile{}, ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	a := p.agent
	options := profile.Options{
		NodeID: a.id, Fast: request.Fast, Dir: a.home.Path("jobs"), NVML: []string{a.binary, "nvml"},
	}
	var input bytes.Buffer
	if err := wire.Write(&input, options); err != nil {
		return profile.Profile{}, err
	}
	cmd := osexec.CommandContext(ctx, a.binary, "measure")
	cmd.Stdin, cmd.Stderr = &input, os.Stderr
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	profile.Tidy(options.Dir) // it may have been killed
	if state := cmd.ProcessState; state != nil {
		a.mu.Lock()
		a.account.add(exec.Result{Usage: exec.Usage{CPU: state.UserTime() + state.SystemTime()}})
		a.mu.Unlock()
	}
	if err != nil {
		return profile.Profile{}, fmt.Errorf("the benchmark process failed: %w", err)
	}
	taken, err := wire.Read[profile.Profile](bytes.NewReader(out))
	if err == nil {
		p.save(taken)
	}
	return taken, err
}

func (p *profiler) save(taken profile.Profile) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.history = p.history.Add(taken)
	data, err := wire.Marshal(p.history)
	if err == nil {
		err = statedir.WriteFile(p.agent.home.Path("profiles"), data)
	}
	if err != nil {
		slog.Warn("cannot save the profile", "error", err)
	}
	p.changed()
}

// Measure is the child process that takes a profile for the agent.
func Measure(ctx context.Context, in io.Reader, out io.Writer) error {
	options, err := wire.Read[profile.Options](in)
	if err != nil {
		return err
	}
	return wire.Write(out, profile.Take(ctx, options))
}
