package agent

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"syscall"
	"time"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/units"
)

// capped keeps the start of what is written to it.
type capped struct {
	data []byte
	cut  bool
}

func (c *capped) Write(p []byte) (int, error) {
	room := agentapi.MaxOutput - len(c.data)
	c.data, c.cut = append(c.data, p[:min(len(p), room)]...), c.cut || len(p) > room
	return len(p), nil
}

// runCommand runs a command in the user's home, outside the queue. Its process group ends with it, or with the call.
func (a *agent) runCommand(ctx context.Context, c agentapi.Command) (agentapi.Output, error) {
	argv, env, dir := c.Argv, a.login.env(ctx), inHome("")
	if len(argv) <= 1 {
		argv = append([]string{"sh", "-c"}, argv...)
	}
	program, found := env.LookPath(argv[0], dir)
	if !found {
		return agentapi.Output{Code: 127, Stderr: []byte(argv[0] + ": command not found\n")}, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("it had not ended after %s, and was killed", units.Duration(c.Timeout)))
	defer cancel()
	var stdout, stderr capped
	cmd := exec.Command(program, argv[1:]...)
	cmd.Args[0], cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = argv[0], dir, env.With("HECATE_NODE="+c.Node), &stdout, &stderr
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	if err := cmd.Start(); err != nil {
		return agentapi.Output{Code: 126, Stderr: []byte(errors.Unwrap(err).Error() + "\n")}, nil
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // its state tells
		close(ended)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
	}
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	select {
	case <-ended:
	case <-time.After(2 * time.Second): // as on a dead mount
		return agentapi.Output{}, fmt.Errorf("it had not ended after %s, and cannot be killed", units.Duration(c.Timeout))
	}
	out := agentapi.Output{Code: cmd.ProcessState.ExitCode(), Stdout: stdout.data, Stderr: stderr.data, Cut: stdout.cut || stderr.cut}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		if out.Code = 128 + int(status.Signal()); ctx.Err() != nil {
			out.Note = context.Cause(ctx).Error()
		}
	}
	return out, nil
}
