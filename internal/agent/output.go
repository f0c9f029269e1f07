package agent

import (
	"context"
	"errors"
	"math"
	"os"
	"os/exec"
	"time"

	"github.com/creack/pty"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

const (
	logBlock = 256 << 10
	// A followed log is looked at often while it grows, and less so while it rests.
	briskPoll = 5 * time.Millisecond
	lazyPoll  = 200 * time.Millisecond
)

// ended returns a channel that is closed once the attempt writes no more.
func (a *agent) ended(key job.Key) <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	if at := a.attempts[key]; at != nil {
		return at.done
	}
	gone := make(chan struct{})
	close(gone)
	return gone
}

func (a *agent) sendLog(ctx context.Context, r agentapi.LogRequest, stream wire.Stream[agentapi.LogRequest, []joblog.Chunk]) error {
	dir, offset, end := a.dirOf(r.Key), r.Offset, int64(math.MaxInt64)
	if offset < 0 {
		offset = max(0, joblog.Size(dir)+offset)
	}
	if !r.Follow {
		end = joblog.Size(dir)
	}
	if r.Limit > 0 {
		end = min(end, offset+r.Limit)
	}
	ended, last := a.ended(r.Key), !r.Follow
	for pause := briskPoll; ; {
		chunks, err := joblog.Read(dir, offset, min(logBlock, end-offset))
		switch {
		case err != nil:
			return err
		case len(chunks) > 0:
			if err := stream.Send(chunks); err != nil {
				return err
			}
			offset, pause = chunks[len(chunks)-1].End(), briskPoll
			continue
		case last || offset >= end:
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ended:
			last = true
		case <-time.After(pause):
			pause = min(2*pause, lazyPoll)
		}
	}
}

// attach runs a tmux client on a terminal here and relays it, so that attaching
// needs no second login and works the same from inside another tmux.
func (a *agent) attach(ctx context.Context, first agentapi.Keys, stream wire.Stream[agentapi.Keys, []byte]) error {
	a.mu.Lock()
	at := a.attempts[first.Key]
	attachable := at != nil && at.phase == job.Started && at.Executor == route.Tmux
	a.mu.Unlock()
	if !attachable {
		return errors.New("it is no longer running in tmux")
	}
	cmd, err := a.tmux.Attach(ctx, at.dir, knownTerminal(ctx, first.Term))
	if err != nil {
		return err
	}
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: first.Rows, Cols: first.Columns})
	if err != nil {
		return err
	}
	defer func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), terminal.Close()
	}()
	go feed(terminal, stream.More)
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

func feed(terminal *os.File, input <-chan agentapi.Keys) {
	for keys := range input {
		if keys.Rows > 0 {
			_ = pty.Setsize(terminal, &pty.Winsize{Rows: keys.Rows, Cols: keys.Columns})
		}
		_, _ = terminal.Write(keys.Data)
	}
}

// knownTerminal returns term if this node can describe it, or else one that most terminals imitate.
func knownTerminal(ctx context.Context, term string) string {
	if term != "" && exec.CommandContext(ctx, "tput", "-T"+term, "clear").Run() == nil {
		return term
	}
	return "xterm-256color"
}
