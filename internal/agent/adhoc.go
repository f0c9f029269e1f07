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

// cappedBuffer keeps the first agentapi.MaxOutput bytes that are written to it.
type cappedBuffer struct {
	data []byte
	cut  bool
}

func (c *cappedBuffer) Write(p []byte) (int, error) {
	room := agentapi.MaxOutput - len(c.data)
	c.data = append(c.data, p[:min(len(p), room)]...)
	c.cut = c.cut || len(p) > room
	return len(p), nil
}

// runCommand runs a command in the user's home, outside the queue. The command's process group is killed when the
// command exits or the call ends.
func (a *agent) runCommand(ctx context.Context, c agentapi.Command) (agentapi.Output, error) {
	argv, env, dir := c.Argv, a.login.env(ctx), inHome("")
	if len(argv) <= 1 {
		argv = append([]string{"sh", "-c"}, argv...)
	}
	program, found := env.LookPath(argv[0], dir)
	if !found {
		return agentapi.Output{Code: 127, Stderr: []byte(argv[0] + ": command not found\n")}, nil
	}
	timedOut := fmt.Errorf("it had not ended after %s, and was killed", units.Duration(c.Timeout))
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, timedOut)
	defer cancel()
	var stdout, stderr cappedBuffer
	cmd := exec.Command(program, argv[1:]...)
	cmd.Args[0] = argv[0]
	cmd.Dir = dir
	cmd.Env = env.With("HECATE_NODE=" + c.Node)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	if err := cmd.Start(); err != nil {
		return agentapi.Output{Code: 126, Stderr: []byte(errors.Unwrap(err).Error() + "\n")}, nil
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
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
	out := agentapi.Output{
		Code: cmd.ProcessState.ExitCode(), Stdout: stdout.data, Stderr: stderr.data, Cut: stdout.cut || stderr.cut,
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		out.Code = 128 + int(status.Signal())
		if ctx.Err() != nil {
			out.Note = context.Cause(ctx).Error()
		}
	}
	return out, nil
}
