package coordinator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// shellLine is a command from the table.
type shellLine struct {
	line    string
	env     []string
	stdin   []byte
	timeout time.Duration
}

// run runs the line in the user's home, and returns the end of its output. An error has the last line that it wrote.
func (l shellLine) run(ctx context.Context) (string, error) {
	const kept = 4096
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	var stdout, stderr []byte
	tail := func(into *[]byte) io.Writer {
		return wire.Writer(func(p []byte) error {
			*into = append((*into)[max(0, len(*into)-kept):], p...)
			return nil
		})
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", l.line)
	cmd.Dir, cmd.Env = os.Getenv("HOME"), append(os.Environ(), l.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(l.stdin), tail(&stdout), tail(&stderr)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if ctx.Err() != nil {
		return "", errors.New("it had not ended after " + units.Duration(l.timeout))
	}
	// A command that succeeds still gives an error if it leaves a child that holds its output open.
	if err == nil || cmd.ProcessState != nil && cmd.ProcessState.Success() {
		return string(stdout), nil
	}
	said := cmp.Or(text.LastLine(string(stderr)), text.LastLine(string(stdout)), "it said nothing")
	return "", fmt.Errorf("%w: %s", err, text.Clip(said, 300))
}
