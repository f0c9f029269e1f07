package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"

	"hecate/internal/slurm/sbatch"
)

// srun stands in for Slurm's inside a batch script: it runs a copy of the command for each of the job's tasks.
func srun(_ context.Context, args []string) error {
	argv, copies, err := sbatch.Step(args)
	if err != nil {
		return fmt.Errorf("srun: %w", err)
	}
	tasks, _ := strconv.Atoi(os.Getenv("SLURM_NTASKS"))
	var running []*exec.Cmd
	for rank := range cmp.Or(copies, tasks, 1) {
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Env = append(os.Environ(), "SLURM_PROCID="+strconv.Itoa(rank), "SLURM_LOCALID="+strconv.Itoa(rank))
		if cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr; rank == 0 {
			cmd.Stdin = os.Stdin
		}
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("srun: %w", err)
		}
		running = append(running, cmd)
	}
	var worst Exit
	for _, cmd := range running {
		if exit, failed := errors.AsType[*exec.ExitError](cmd.Wait()); failed {
			if worst = max(worst, Exit(exit.ExitCode())); exit.ExitCode() < 0 {
				ending, _ := exit.Sys().(syscall.WaitStatus)
				worst = max(worst, Exit(128+ending.Signal()))
			}
		}
	}
	if worst != 0 {
		return worst
	}
	return nil
}
