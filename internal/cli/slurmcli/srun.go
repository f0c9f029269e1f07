package slurmcli

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/slurm/getopt"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// srunOnly lists the options that sbatch lacks.
const srunOnly = `accel-bind= bcast? bcast-exclude= compress? cpu-bind|cpu_bind= disable-status/X epilog= exact het-group=
	immediate/I? jobid= kill-on-bad-exit/K? label/l mpi= msg-timeout= multi-prog no-allocate/Z overlap preserve-env/E prolog=
	pty? quit-on-interrupt relative/r= send-libs? slurmd-debug= task-epilog= task-prolog= threads/T= unbuffered/u wait/W=`

// forStep lists the options that concern only the step, and not the allocation.
var forStep = strings.Fields("output error input open-mode chdir")

func (c *command) srun(ctx context.Context, args []string) error {
	f, options, argv, err := c.parse(sbatch.WithShared(srunOnly), args, false)
	if err != nil {
		return err
	}
	if err := c.refuse(f, "multi-prog", "het-group", "no-allocate", "container", "prolog",
		"epilog", "task-prolog", "task-epilog"); err != nil {
		return err
	}
	if len(argv) == 0 {
		return failure{"srun: fatal: No command given to execute.", 1}
	}
	own := os.Getenv("SLURM_JOB_ID")
	if id := f.last("jobid"); id != "" && id != own {
		return c.errorf("hecate cannot honour --jobid; `hecate shell %s -- CMD` runs a command in that job", id)
	}
	if own != "" {
		return c.runStep(f, argv)
	}
	return c.allocateAndRun(ctx, f, options, argv)
}

// allocateAndRun submits a job whose script runs the step, and stays with it.
func (c *command) allocateAndRun(ctx context.Context, f flags, options []getopt.Option, argv []string) (err error) {
	own := getopt.NewSpec(srunOnly).Long
	step := []string{"srun"}
	forJob := []getopt.Option{
		{Name: "job-name", Value: filepath.Base(argv[0])}, {Name: "output", Value: os.DevNull}, {Name: "no-requeue"},
	}
	for _, o := range options {
		if _, isOwn := own[o.Name]; isOwn || slices.Contains(forStep, o.Name) && o.Name != "chdir" {
			step = append(step, strings.TrimSuffix("--"+o.Name+"="+o.Value, "="))
		} else {
			forJob = append(forJob, o)
		}
	}
	draft := client.Draft{Argv: slices.Concat([]string{"srun"}, step[1:], []string{"--"}, argv), Piped: true, Attended: true}
	if draft.Script, err = c.parseScript([]byte("#!/bin/sh\nexec srun \"$@\"\n"), forJob, "clusters"); err != nil {
		return err
	}
	terminal := term.IsTerminal(int(os.Stdin.Fd()))
	attach, feed := f.has("pty") && terminal, !terminal && !f.has("input")
	if attach {
		draft.Flags = []route.Setting{{Key: "executor", Value: string(route.Tmux)}}
	} else if feed && hasInput() {
		draft.Flags = []route.Setting{{Key: "stdin", Value: "true"}, {Key: "retries", Value: "0"}}
	}
	if f.has("immediate") {
		draft.Flags = append(draft.Flags, route.Setting{Key: "max_wait", Value: cmp.Or(f.last("immediate"), "1") + "s"})
	}
	if draft.Script.Conduct["test-only"] {
		return c.testOnly(ctx, draft)
	}
	signalled, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	receipt, err := c.submit(signalled, draft)
	if err != nil {
		return err
	}
	last, err := c.attend(signalled, receipt, attach, f.has("quiet"))
	if err != nil || signalled.Err() != nil { // as in Slurm, the job does not outlive its srun
		_, _ = ask(ctx, c, clientapi.Control, clientapi.ControlRequest{Ref: receipt.Job.Ref, Action: clientapi.End})
		if signalled.Err() != nil {
			return failure{"srun: forcing job termination", 130}
		}
		return err
	}
	return c.outcome(last)
}

// hasInput is false if stdin is /dev/null.
func hasInput() bool {
	info, err := os.Stdin.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

// attend connects a job to this process's streams, or its terminal, and returns its last state.
func (c *command) attend(ctx context.Context, receipt clientapi.Receipt, attach, quiet bool) (clientapi.Job, error) {
	ref, waits := receipt.Job.Ref, receipt.Decision.Action == route.Queue && !quiet
	if waits {
		printError("srun: job " + ref.String() + " queued and waiting for resources")
	}
	j, err := c.client.AwaitStart(ctx, ref, func(clientapi.Job) {})
	if waits && j.Travel != nil {
		printError("srun: job " + ref.String() + " has been allocated resources")
	}
	if err != nil {
		return j, err
	}
	if receipt.Request.Options.Stdin {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() { _, _ = c.client.Feed(ctx, ref, os.Stdin) }() // the job fails if its input does
	}
	if attach && j.State == job.Running {
		err = c.client.Attach(ctx, ref)
		brief, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		if last, waitErr := c.client.Wait(brief, ref); waitErr == nil {
			return last, nil
		} else if !wire.Ended.Is(err) {
			return j, err
		}
	}
	request := clientapi.LogRequest{Ref: ref, Attempt: 1, Follow: true, Whole: true}
	err = c.client.Log(ctx, request, func(part clientapi.LogPart) error {
		for _, chunk := range part.Chunks {
			if _, err := map[bool]*os.File{false: os.Stdout, true: os.Stderr}[chunk.Stderr].Write(chunk.Data); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return j, err
	}
	return c.client.Wait(ctx, ref)
}

// outcome returns how srun ends, given its job's last state.
func (c *command) outcome(j clientapi.Job) error {
	switch {
	case j.State == job.Done:
		return nil
	case !j.State.Ended():
		return failure{message: "srun: detached; `hecate attach " + j.Ref.String() + "` returns to the job"}
	case j.State == job.Expired:
		return c.errorf("Unable to allocate resources: Requested nodes are busy")
	case j.PlainExit: // the step has said so
		return failure{status: *j.ExitCode}
	}
	status := 1
	if j.ExitCode != nil {
		status = cmp.Or(*j.ExitCode, 1)
	}
	return failure{"srun: error: job " + j.Ref.String() + " " + describe.Outcome(j), status}
}
