package agent

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/host/concurrent"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// orphanFile keeps the agentapi.Orphan for the next agent, which may never meet a coordinator.
const orphanFile = "on-orphan"

// inUse says why the node must stay on, or returns "".
func (a *agent) inUse(context.Context, wire.None) (string, error) {
	a.mu.Lock()
	jobs := len(a.active)
	a.mu.Unlock()
	if jobs > 0 {
		return "it has jobs", nil
	}
	if why := a.sharer.whyNeeded(); why != "" {
		return why, nil
	}
	if users := proc.Logins(); len(users) > 0 {
		return users[0] + " is logged in", nil
	}
	return "", nil
}

// setOrphan takes a coordinator's on_orphan command. One that has none withdraws only its own.
func (a *agent) setOrphan(store string, orphan agentapi.Orphan) {
	path := a.home.Path(orphanFile + "-" + store)
	var data bytes.Buffer
	err := wire.Write(&data, orphan)
	if orphan.Command == "" {
		_ = os.Remove(path) // there usually is none
	} else if err == nil {
		err = statedir.WriteFile(path, data.Bytes())
	}
	if err != nil {
		slog.Warn("cannot keep the on_orphan command", "cause", err)
	}
	concurrent.Wake(a.orphanChanged)
}

// orphan returns the on_orphan command with the longest patience, or zero.
func (a *agent) orphan() (longest agentapi.Orphan) {
	paths, _ := filepath.Glob(a.home.Path(orphanFile + "-*"))
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		if orphan, err := wire.Read[agentapi.Orphan](bytes.NewReader(data)); err == nil && orphan.After > longest.After {
			longest = orphan
		}
	}
	return longest
}

// watchForOrphaning runs the on_orphan command whenever the node has been unused, and has had no coordinator, for its time.
func (a *agent) watchForOrphaning() {
	for neededAt := time.Now(); ; {
		orphan := a.orphan()
		select {
		case <-a.ctx.Done():
			return
		case <-a.orphanChanged:
			neededAt = time.Now()
			continue
		case <-time.After(min(cmp.Or(orphan.After/10, time.Hour), time.Minute)):
		}
		a.mu.Lock()
		heard := false
		for _, s := range a.sessions {
			if s.heardAt.After(neededAt) {
				neededAt, heard = s.heardAt, true
			}
		}
		a.mu.Unlock()
		if orphan.Command == "" || heard {
			continue
		}
		if why, _ := a.inUse(a.ctx, wire.None{}); why != "" {
			neededAt = time.Now()
		} else if time.Since(neededAt) >= max(orphan.After, 3*agentapi.Heartbeat) {
			output, err := a.runCommand(a.ctx, agentapi.Command{Argv: []string{orphan.Command}, Timeout: time.Minute})
			slog.Warn("ran the on_orphan command", "exit", output.Code, "said", string(output.Stderr), "error", err)
			neededAt = time.Now()
		}
	}
}
