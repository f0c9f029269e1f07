// Package slurm runs Slurm's own commands on a login host, and reads what they print.
package slurm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// patience is longer than Slurm's own retries take when its controller is away.
const patience = 2 * time.Minute

// Client runs the commands in the environment that Env returns, which is the login's.
type Client struct{ Env func() environ.Env }

// command leaves out the variables by which a user changes what the commands list, or how.
func (c Client) command(ctx context.Context, name string, args ...string) (*exec.Cmd, error) {
	env := c.Env().Without("SQUEUE_*", "SINFO_*", "SCANCEL_*", "SACCT_*", "SBATCH_WAIT", "SBATCH_ARRAY_INX", "SBATCH_EXPORT", "SLURM_TIME_FORMAT")
	program, found := env.LookPath(name, "/")
	if !found {
		return nil, fmt.Errorf("%s is not on the login PATH", name)
	}
	cmd := exec.CommandContext(ctx, program, args...)
	if cmd.Dir, cmd.Env, cmd.WaitDelay = "/", env, time.Second; name == "squeue" {
		cmd.Env = env.With("SLURM_TIME_FORMAT=%s")
	}
	return cmd, nil
}

func (c Client) output(ctx context.Context, name string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	cmd, err := c.command(ctx, name, args...)
	if err != nil {
		return "", err
	}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", errors.New(cmp.Or(tidy(text.LastLine(stderr.String())), name+": "+err.Error()))
	}
	return string(out), nil
}

var noise = text.NewPattern(`(?m)^(s\w+: )?(error: |fatal: )?(slurm_\w+( error)?: |Batch job submission failed: )?`)

// tidy joins what a command said into one line, without its prefixes.
func tidy(said string) string {
	return text.Clip(strings.ReplaceAll(strings.TrimSpace(noise().ReplaceAllString(said, "")), "\n", "; "), 400)
}

// Cancel ends jobs, or tasks such as "7_3". One that has already ended is no error.
func (c Client) Cancel(ctx context.Context, ids []string) error {
	_, err := c.output(ctx, "scancel", append([]string{"--quiet", "--"}, ids...)...)
	if err != nil && !away().MatchString(err.Error()) {
		return nil
	}
	return err
}

// Limits bounds an array: its indices are below Indices, and it has Tasks at most.
type Limits struct{ Indices, Tasks int }

var setting = text.NewPattern(`(?m)^(MaxArraySize|MaxJobCount) *= *(\d+)|(max_array_tasks)=(\d+)`)

// Limits asks for the cluster's.
func (c Client) Limits(ctx context.Context) (Limits, error) {
	out, err := c.output(ctx, "scontrol", "show", "config")
	return parseLimits(out), err
}

func parseLimits(config string) Limits {
	values := map[string]int{"MaxArraySize": 1001}
	for _, match := range setting().FindAllStringSubmatch(config, -1) {
		values[match[1]+match[3]], _ = strconv.Atoi(match[2] + match[4])
	}
	size := values["MaxArraySize"]
	return Limits{Indices: size, Tasks: max(1, min(size, cmp.Or(values["max_array_tasks"], size), cmp.Or(values["MaxJobCount"]/2, size)))}
}
