package slurmcli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/slurm/sbatch"
)

// forwarded lists the signals that srun passes on to its tasks.
var forwarded = []os.Signal{
	syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM,
}

// taskEnd is how one task has ended.
type taskEnd struct {
	rank, status int
	// how is empty after a success.
	how string
}

// launch runs the tasks, and fails with the highest of their statuses.
func (s *step) launch(argv []string) error {
	timeLimit, ok := sbatch.ParseTime(cmp.Or(s.flags.last("time"), "0"))
	if !ok && !strings.EqualFold(s.flags.last("time"), "unlimited") {
		return failure{"srun: error: Invalid --time specification", 255}
	}
	streams, err := s.openStreams()
	defer streams.close()
	if err != nil {
		return err
	}
	signals := make(chan os.Signal, len(forwarded))
	signal.Notify(signals, forwarded...)
	ends, live := make(chan taskEnd, s.tasks), map[int]*os.Process{}
	for rank := range s.tasks {
		cmd, err := s.start(rank, argv, streams.of[rank])
		if err != nil {
			printError(fmt.Sprintf("slurmstepd: error: execve(): %s: %s", argv[0], capitalised(err)))
			status := 1
			if errno, ok := errors.AsType[syscall.Errno](err); ok {
				status = int(errno)
			}
			ends <- taskEnd{rank, status, "Exited with exit code " + strconv.Itoa(status)}
			continue
		}
		live[rank] = cmd.Process
		go func() { ends <- awaitTask(rank, cmd) }()
	}
	streams.started()
	if worst := s.supervise(live, ends, signals, timeLimit); worst != 0 {
		return failure{status: worst}
	}
	return nil
}

func capitalised(err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return strings.ToUpper(err.Error()[:1]) + err.Error()[1:]
}

func (s *step) start(rank int, argv []string, files [3]*os.File) (*exec.Cmd, error) {
	dir := s.flags.last("chdir")
	program, found := s.env.LookPath(argv[0], dir)
	if local := within(dir, argv[0]); !found && unix.Access(local, unix.X_OK) == nil { // Slurm also looks in the directory
		program = local
	} else if !found {
		return nil, syscall.ENOENT
	}
	if !strings.Contains(argv[0], "/") {
		program, _ = filepath.Abs(program)
	}
	if err := unix.Access(within(dir, program), unix.X_OK); err != nil {
		return nil, err
	}
	env := s.environment(rank)
	if dir != "" {
		absolute, _ := filepath.Abs(dir)
		env = env.With("PWD=" + absolute)
	}
	cmd := &exec.Cmd{Args: argv, Dir: dir, Stdin: files[0], Stdout: files[1], Stderr: files[2]}
	cmd.Path, cmd.Env = (*environ.Traits)(nil).Wrap(program, env)
	return cmd, cmd.Start()
}

func awaitTask(rank int, cmd *exec.Cmd) taskEnd {
	_ = cmd.Wait() // ProcessState has the outcome
	switch status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus); {
	case status.Signaled():
		return taskEnd{rank, 128 + int(status.Signal()), capitalised(errors.New(status.Signal().String()))}
	case status.ExitStatus() != 0:
		return taskEnd{rank, status.ExitStatus(), "Exited with exit code " + strconv.Itoa(status.ExitStatus())}
	}
	return taskEnd{rank: rank}
}

// supervise passes signals on, and ends the tasks at --time, --wait or --kill-on-bad-exit. It returns their highest status.
func (s *step) supervise(
	live map[int]*os.Process, ends <-chan taskEnd, signals <-chan os.Signal, limit time.Duration,
) (worst int) {
	send := func(sig os.Signal) {
		for _, process := range live {
			_ = process.Signal(sig) // it may have just exited
		}
	}
	var stop, kill <-chan time.Time
	if limit > 0 {
		stop = time.After(limit)
	}
	wait, _ := strconv.Atoi(s.flags.last("wait"))
	for left := s.tasks; left > 0; {
		select {
		case sig := <-signals:
			send(sig)
		case <-stop:
			printError("srun: Terminating StepId=" + s.env.Get("SLURM_JOB_ID") + "." + s.run.Step)
			send(syscall.SIGTERM)
			kill = time.After(job.DefaultGrace)
		case <-kill:
			send(syscall.SIGKILL)
		case end := <-ends:
			delete(live, end.rank)
			left, worst = left-1, max(worst, end.status)
			if end.how != "" {
				printError(fmt.Sprintf("srun: error: %s: task %d: %s", s.run.Node, end.rank, end.how))
			}
			if end.how != "" && kill == nil && s.flags.has("kill-on-bad-exit") && s.flags.last("kill-on-bad-exit") != "0" {
				stop = time.After(0)
			} else if wait > 0 && left == s.tasks-1 {
				stop = time.After(time.Duration(wait) * time.Second)
			}
		}
	}
	return worst
}
