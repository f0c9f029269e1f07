//go:build linux

package testnet

import (
	"context"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/testing/testutil"
)

// Result is a command's output and exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

func (r Result) String() string {
	return "exit " + strconv.Itoa(r.Code) + "\nstdout: " + text.Clip(r.Stdout, 4000) + "\nstderr: " + r.Stderr
}

// Start starts a line of sh on the host, as its user and in the user's home. wait returns when the command has ended.
func (h *Host) Start(line string) (wait func() Result) { return h.start(h.uid, line) }

// Try runs a line as Start does, and returns its result whatever the exit code.
func (h *Host) Try(line string) Result { return h.Start(line)() }

// Run runs a line, and returns its stdout with white space trimmed. It fails the test unless the exit code is 0.
func (h *Host) Run(line string) string {
	h.lan.t.Helper()
	return h.requireSuccess(line, h.Try(line))
}

// Root is like Run, but runs the line as root.
func (h *Host) Root(line string) string {
	h.lan.t.Helper()
	return h.requireSuccess(line, h.start(0, line)())
}

func (h *Host) requireSuccess(line string, result Result) string {
	h.lan.t.Helper()
	if result.Code != 0 {
		h.lan.t.Fatalf("on %s: %s\n%s", h.Name, line, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// Command returns a command that would run a line as Start does, for a caller that needs its own input or output.
func (h *Host) Command(ctx context.Context, line string) *exec.Cmd {
	return h.command(ctx, h.uid, line)
}

func (h *Host) command(ctx context.Context, user int, line string) *exec.Cmd {
	id := strconv.Itoa(user)
	return exec.CommandContext(ctx,
		"nsenter", "--target", h.init.pid(), "--net", "--uts", "--ipc", "--mount", "--pid", "-S", id, "-G", id,
		"env", "-i", "-C", "/home/"+h.user, "HOME=/home/"+h.user, "USER="+h.user, "LOGNAME="+h.user,
		"SHELL="+h.shell, "LANG=C.UTF-8",
		"PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin", "GORACE=atexit_sleep_ms=0",
		"sh", "-c", line)
}

func (h *Host) start(user int, line string) func() Result {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	cmd := h.command(ctx, user, line)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second // a background process may keep the pipes open
	h.lan.check(cmd.Start())
	return func() Result {
		defer cancel()
		_ = cmd.Wait() // a failure shows in the exit code
		return Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
	}
}

// Await runs a line repeatedly until its stdout matches a regular expression, and returns that stdout. In the pattern,
// ^ and $ match at every line.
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
