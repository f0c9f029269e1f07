package coordinator

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

const (
	notifyTimeout = 30 * time.Second
	// noticesHeld bounds each of the two lines of notices that wait for a slow command.
	noticesHeld = 1000
)

// notification is a notice with the command that is to get it.
type notification struct {
	command string
	clientapi.Notice
}

// notifier holds what waits to be told. Findings have a line of their own, so that a flood of jobs delays no page.
type notifier struct{ findings, jobs chan notification }

func newNotifier() notifier {
	return notifier{make(chan notification, noticesHeld), make(chan notification, noticesHeld)}
}

// enqueue is called in the loop, and never blocks.
func (c *coordinator) enqueue(n notification) {
	line := c.notifier.findings
	if n.Job != nil {
		line = c.notifier.jobs
	}
	select {
	case line <- n:
	default:
		c.state.Health.Notified(fmt.Sprintf("it is too slow: %d notices wait, and later ones are dropped", noticesHeld))
	}
}

// notify runs the command for each notice of one line, in order.
func (c *coordinator) notify(line <-chan notification) {
	for {
		select {
		case <-c.ctx.Done():
			return
		case n := <-line:
			failure := tell(c.ctx, n)
			if failure != "" {
				slog.Warn("the notify command failed", "cause", failure)
			}
			c.post(func() { c.state.Health.Notified(failure) })
		}
	}
}

// tell returns how the command failed, or "".
func tell(ctx context.Context, n notification) string {
	line, err := json.Marshal(jsonout.NoticeOf(n.Notice))
	if err != nil {
		return err.Error()
	}
	ctx, cancel := context.WithTimeout(ctx, notifyTimeout)
	defer cancel()
	var said []byte
	cmd := exec.CommandContext(ctx, "sh", "-c", n.command)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = os.Getenv("HOME"), bytes.NewReader(append(line, '\n')), time.Second
	cmd.Stderr = wire.Writer(func(p []byte) error {
		said = append(said[max(0, len(said)-4096):], p...)
		return nil
	})
	cmd.SysProcAttr, cmd.Cancel = &syscall.SysProcAttr{Setpgid: true}, func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return "it had not ended after " + units.Duration(notifyTimeout)
	case err != nil && (cmd.ProcessState == nil || !cmd.ProcessState.Success()):
		return err.Error() + ": " + cmp.Or(text.Clip(text.LastLine(string(said)), 200), "it said nothing")
	}
	return ""
}
