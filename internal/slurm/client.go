// Package slurm runs Slurm's commands on a login host, and parses their output.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// commandTimeout is longer than Slurm's commands keep retrying when the controller is down.
const commandTimeout = 2 * time.Minute

var errNotOnPath = errors.New("is not on the login PATH")

// Client runs Slurm's commands.
type Client struct {
	// Env returns the user's login environment, in which the commands run.
	Env func() environ.Env
}

// command prepares a Slurm command. It unsets the variables that would change the command's output or behaviour.
func (c Client) command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	env := c.Env().Without("SQUEUE_*", "SINFO_*", "SCANCEL_*", "SACCT_*",
		"SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_EXPORT", "SLURM_TIME_FORMAT")
	program, found := LookReal(env, name)
	if !found {
		return nil, fmt.Errorf("%s %w", name, errNotOnPath)
	}
	if name == "squeue" {
		env = env.With("SLURM_TIME_FORMAT=%s") // Unix seconds
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = "/"
	cmd.Env = env
	cmd.WaitDelay = time.Second
	return cmd, nil
}

// output runs a command and returns its stdout. If the command fails, the error is the last line of its stderr.
func (c Client) output(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd, err := c.command(ctx, name, args...)
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err == nil {
		return string(out), nil
	}
	if message := tidyMessage(text.LastLine(stderr.String())); message != "" {
		return "", errors.New(message)
	}
	return "", fmt.Errorf("%s: %w", name, err)
}

var (
	messagePrefix = text.NewPattern(
		`(?m)^(s\w+: )?(error: |fatal: )?(slurm_\w+( error)?: |Batch job submission failed: )?`)
	// noAnswer matches the messages of a command that got no answer from the controller.
	noAnswer = text.NewPattern(
		`(?i)unable to contact|timed out|zero bytes|connection|communication|munge|authentication|standby|signal: killed`)
)

// tidyMessage joins a command's stderr into one line, without prefixes such as "sbatch: error: ".
func tidyMessage(stderr string) string {
	message := strings.TrimSpace(messagePrefix().ReplaceAllString(stderr, ""))
	return text.Clip(strings.ReplaceAll(message, "\n", "; "), 400)
}

// Cancel cancels jobs, or tasks such as "7_3". It fails only if the request did not reach Slurm, so cancelling a job
// that has already ended is not an error.
func (c Client) Cancel(ctx context.Context, ids []string) error {
	_, err := c.output(ctx, "scancel", append([]string{"--quiet", "--"}, ids...)...)
	if err != nil && (errors.Is(err, errNotOnPath) || noAnswer().MatchString(err.Error())) {
		return err
	}
	return nil
}
