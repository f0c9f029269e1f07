package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	osexec "os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
)

// tmuxConfig replaces the user's configuration, whose plugins and hooks could end a job.
// Ctrl-] detaches without a prefix key, which an outer tmux would swallow.
const tmuxConfig = `set -g history-limit 20000
set -s escape-time 50
set -g status-style reverse
set -g status-left ' hecate '
set -g window-status-current-format ''
set -g status-right 'Ctrl-] or Ctrl-b d detaches; the job goes on '
set -g status-right-length 60
bind -n C-] detach-client
`

const newSession = "new-session"

// Tmux runs a job in a terminal that people can attach to, on hecate's own tmux server. The job has one output
// stream. tmux never sees the job's command or environment.
type Tmux struct {
	config  Config
	program func() (string, bool)
	mu      sync.Mutex // serialises new sessions, since one of them may be starting the server
}

// NewTmux returns the tmux executor. program finds tmux, each time it is needed.
func NewTmux(config Config, program func() (string, bool)) *Tmux {
	return &Tmux{config: config, program: program}
}

// Start implements Executor.
func (t *Tmux) Start(ctx context.Context, spec Spec) (Process, error) {
	return start(ctx, spec, func() (*keeperConn, error) {
		socket := t.config.newSocket()
		if err := t.newSession(ctx, spec.Dir, socket); err != nil {
			return nil, err
		}
		return dialNew(ctx, socket)
	}, func(conn *keeperConn) { _ = conn.Close() })
}

func (t *Tmux) newSession(ctx context.Context, dir, socket string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	config := filepath.Join(t.config.Sockets, "tmux.conf")
	if err := os.WriteFile(config, []byte(tmuxConfig), 0o600); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, keeperStart)
	defer cancel()
	if cmd, err := t.command(ctx, "kill-session", "-t", "="+session(dir)); err == nil && t.serverRuns() {
		_ = cmd.Run() // an agent that died may have left a keeper that was never given the job
	}
	args := []string{"-f", config, newSession, "-d", "-x", "120", "-y", "40", "-s", session(dir), "--"}
	cmd, err := t.command(ctx, slices.Concat(args, t.config.Keeper, []string{socket, "terminal"})...)
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("tmux: %s", cmp.Or(text.LastLine(string(out)), err.Error()))
	}
	return nil
}

// Attach returns a command that shows the attempt in dir, on a terminal of type term.
func (t *Tmux) Attach(ctx context.Context, dir, term string) (*osexec.Cmd, error) {
	cmd, err := t.command(ctx, "attach-session", "-t", "="+session(dir))
	if err == nil {
		cmd.Env = environ.Env(cmd.Env).With("TERM=" + term)
	}
	return cmd, err
}

// Label shows words in the status line of the attempt in dir. It leaves out all that tmux might interpret.
func (t *Tmux) Label(ctx context.Context, dir, label string) {
	label = " " + strings.TrimSpace("hecate "+unsafeInLabel().ReplaceAllString(label, "")) + " "
	target := "=" + session(dir) + ":"
	cmd, err := t.command(ctx, "set", "-t", target, "status-left", label, ";", "set", "-t",
		target, "status-left-length", "200")
	if err == nil {
		_ = cmd.Run() // Attach reports a session that is gone
	}
}

var unsafeInLabel = text.NewPattern(`[^\w .:/]`)

func (t *Tmux) command(ctx context.Context, args ...string) (*osexec.Cmd, error) {
	program, ok := t.program()
	if !ok {
		return nil, errors.New(environ.NotFound("tmux"))
	}
	cmd := osexec.CommandContext(ctx, program, append([]string{"-u", "-S", t.socket()}, args...)...)
	cmd.Dir = "/"
	cmd.Env = t.config.Env
	cmd.WaitDelay = time.Second
	return cmd, nil
}

func (t *Tmux) socket() string { return filepath.Join(t.config.Sockets, "tmux") }

func (t *Tmux) serverRuns() bool {
	_, err := os.Stat(t.socket())
	return err == nil
}

func session(dir string) string { return statedir.Digest(dir) }

// Close implements Executor. The tmux server exits by itself when its last session ends.
func (t *Tmux) Close() {}
