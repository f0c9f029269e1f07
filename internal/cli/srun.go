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

// srun replaces Slurm's srun inside a batch script. It runs one copy of the command for each of the job's tasks, and
// exits with the highest of their statuses.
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
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		if rank == 0 {
			cmd.Stdin = os.Stdin
		}
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("srun: %w", err)
		}
		running = append(running, cmd)
	}
	var worst Exit
	for _, cmd := range running {
		worst = max(worst, shellStatus(cmd.Wait()))
	}
	if worst != 0 {
		return worst
	}
	return nil
}

// shellStatus converts the result of exec.Cmd.Wait into the status that a shell would report.
func shellStatus(err error) Exit {
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		return 0
	}
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		return signalExit(wait.Signal())
	}
	return Exit(exit.ExitCode())
}
