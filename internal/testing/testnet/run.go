//go:build linux

package testnet

import (
	"context"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/testing/testutil"
)

// Result is what a command did.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return "exit " + strconv.Itoa(r.Code) + "\nstdout: " + text.Clip(r.Stdout, 4000) + "\nstderr: " + r.Stderr
}

// Start runs a line of sh on the host as its user, in its home. The function that it returns waits for it.
func (h *Host) Start(line string) (wait func() Result) { return h.start(uid, line) }

// Try runs a line as Start does, and waits.
func (h *Host) Try(line string) Result { return h.Start(line)() }

// Run is Try for a line that must succeed. It returns its stdout, trimmed.
func (h *Host) Run(line string) string {
	h.lan.t.Helper()
	return h.succeeded(line, h.Try(line))
}

// Root is Run as root.
func (h *Host) Root(line string) string {
	h.lan.t.Helper()
	return h.succeeded(line, h.start(0, line)())
}

func (h *Host) succeeded(line string, result Result) string {
	h.lan.t.Helper()
	if result.Code != 0 {
		h.lan.t.Fatalf("on %s: %s\n%s", h.Name, line, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// Command returns one that runs a line as Start does.
func (h *Host) Command(ctx context.Context, line string) *exec.Cmd { return h.command(ctx, uid, line) }

func (h *Host) command(ctx context.Context, user int, line string) *exec.Cmd {
	id := strconv.Itoa(user)
	return exec.CommandContext(ctx, "nsenter", "--target", h.init.pid(), "--net", "--uts", "--ipc", "--mount", "--pid", "-S", id, "-G", id,
		"env", "-i", "-C", "/home/op", "HOME=/home/op", "USER=op", "LOGNAME=op", "SHELL="+h.shell, "LANG=C.UTF-8",
		"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "GORACE=atexit_sleep_ms=0", "sh", "-c", line)
}

func (h *Host) start(user int, line string) func() Result {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := h.command(ctx, user, line)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	h.lan.check(cmd.Start())
	return func() Result {
		defer cancel()
		_ = cmd.Wait() // the exit code tells
		return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
	}
}

// Await runs a line until its output matches a regular expression, and returns the output.
func (h *Host) Await(line, pattern string) (output string) {
	h.lan.t.Helper()
	wanted := regexp.MustCompile("(?m)" + pattern)
	testutil.Await(h.lan.t, "/"+pattern+"/ from `"+line+"` on "+h.Name, func() (string, bool) {
		result := h.Try(line)
		output = result.Stdout
		return output + result.Stderr, wanted.MatchString(output)
	})
	return output
}

// Terminal is a shell on a host, in a tmux of its own.
type Terminal struct {
	host *Host
	tmux string
}

// Terminal opens one of this size.
func (h *Host) Terminal(columns, rows int) *Terminal {
	h.lan.t.Helper()
	term := &Terminal{host: h, tmux: testutil.NeedProgram(h.lan.t, "tmux") + " -u -S /tmp/terminal-" + statedir.NewID()}
	h.Run(term.tmux + " -f /dev/null new-session -d -x " + strconv.Itoa(columns) + " -y " + strconv.Itoa(rows) + " env PS1='$ ' sh -i")
	term.Await(`^\$`)
	return term
}

// Keys presses keys by their names in tmux. A word that names none is typed.
func (t *Terminal) Keys(keys ...string) {
	t.host.lan.t.Helper()
	line := t.tmux + " send-keys --"
	for _, key := range keys {
		line += " " + text.Quote(key)
	}
	t.host.Run(line)
}

// Paste types what a file on the host holds.
func (t *Terminal) Paste(path string) {
	t.host.lan.t.Helper()
	t.host.Run(t.tmux + " load-buffer " + text.Quote(path) + ` \; paste-buffer`)
}

// Await returns the screen once it matches a regular expression.
func (t *Terminal) Await(pattern string) string {
	t.host.lan.t.Helper()
	return t.host.Await(t.tmux+" capture-pane -p", pattern)
}

// Styled returns the screen with its colours.
func (t *Terminal) Styled() string { return t.host.Run(t.tmux + " capture-pane -e -p") }

// Resize gives the terminal another size.
func (t *Terminal) Resize(columns, rows int) {
	t.host.Run(t.tmux + " resize-window -x " + strconv.Itoa(columns) + " -y " + strconv.Itoa(rows))
}

// HangUp closes the terminal, as a dropped SSH session does.
func (t *Terminal) HangUp() { t.host.Run(t.tmux + " kill-server") }
