package agent

import (
	"context"
	"os"
	"os/exec"
	"sync/atomic"

	"github.com/creack/pty"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

// attach runs a tmux client on a local terminal and relays it. Attaching therefore needs no second login, and works
// the same from inside another tmux.
func (a *agent) attach(ctx context.Context, first agentapi.Keys, stream wire.Stream[agentapi.Keys, []byte]) error {
	a.mu.Lock()
	at := a.attempts[first.Key]
	attachable := at != nil && at.phase == job.Started && at.Executor == route.Tmux
	a.mu.Unlock()
	if !attachable {
		return wire.Ended.Errorf("it is no longer running in tmux")
	}
	a.tmux.Label(ctx, at.dir, first.Label)
	cmd, err := a.tmux.Attach(ctx, at.dir, knownTerminal(ctx, first.Term))
	if err != nil {
		return err
	}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: first.Rows, Cols: first.Columns})
	if err != nil {
		return err
	}
	defer func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		_ = terminal.Close()
	}()
	go feed(terminal, stream.More, &at.touched)
	for block := make([]byte, 32<<10); ; {
		n, err := terminal.Read(block)
		if err != nil {
			return nil //nolint:nilerr // a terminal ends with EIO when its client exits
		}
		if err := stream.Send(block[:n]); err != nil {
			return err
		}
	}
}

// feed passes the user's keys and window size to the terminal, and sets used.
func feed(terminal *os.File, input <-chan agentapi.Keys, used *atomic.Bool) {
	for keys := range input {
		used.Store(true)
		if keys.Rows > 0 {
			_ = pty.Setsize(terminal, &pty.Winsize{Rows: keys.Rows, Cols: keys.Columns})
		}
		_, _ = terminal.Write(keys.Data)
	}
}

// knownTerminal returns term if this node has a terminfo entry for it, and otherwise a widely compatible type.
func knownTerminal(ctx context.Context, term string) string {
	if term != "" && exec.CommandContext(ctx, "tput", "-T"+term, "clear").Run() == nil {
		return term
	}
	return "xterm-256color"
}
