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

	"hecate/internal/gang"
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
	rank int
	gang.Exit
}

// how words a failure as Slurm does, and is empty after a success.
func (e taskEnd) how() string {
	switch {
	case e.Signal != 0:
		return capitalised(errors.New(e.Signal.String()))
	case e.Status != 0:
		return "Exited with exit code " + strconv.Itoa(e.Status)
	}
	return ""
}

// process is a task that has been started.
type process struct {
	signal func(syscall.Signal)
	wait   func() gang.Exit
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
	ends, live := make(chan taskEnd, len(s.tasks)), map[int]func(syscall.Signal){}
	for rank, t := range s.tasks {
		start := s.startHere
		if host := s.seats[t.node].host; s.roster != nil && host != s.roster.Rank {
			start = s.startThere
		}
		p, err := start(rank, argv, streams.of[rank])
		if err != nil {
			printError(fmt.Sprintf("slurmstepd: error: execve(): %s: %s", argv[0], capitalised(err)))
			errno, _ := errors.AsType[syscall.Errno](err)
			ends <- taskEnd{rank, gang.Exit{Status: max(1, int(errno))}}
			continue
		}
		live[rank] = p.signal
		go func() { ends <- taskEnd{rank, p.wait()} }()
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

func (s *step) startHere(rank int, argv []string, files [3]*os.File) (p process, err error) {
	dir := s.flags.last("chdir")
	program, found := s.env.LookPath(argv[0], dir)
	if local := within(dir, argv[0]); !found && unix.Access(local, unix.X_OK) == nil { // Slurm also looks in the directory
		program = local
	} else if !found {
		return p, syscall.ENOENT
	}
	if !strings.Contains(argv[0], "/") {
		program, _ = filepath.Abs(program)
	}
	if err := unix.Access(within(dir, program), unix.X_OK); err != nil {
		return p, err
	}
	env := gang.WithCards(s.environment(rank), s.cardsOf(rank))
	if dir != "" {
		absolute, _ := filepath.Abs(dir)
		env = env.With("PWD=" + absolute)
	}
	cmd := &exec.Cmd{Args: argv, Dir: dir, Stdin: files[0], Stdout: files[1], Stderr: files[2]}
	cmd.Path, cmd.Env = (*environ.Traits)(nil).Wrap(program, env)
	task := &gang.Task{Cmd: cmd}
	return process{task.Signal, task.Wait}, cmd.Start()
}

// startThere starts a task on another of the job's nodes. Like a child, that gets its own copies of the files.
func (s *step) startThere(rank int, argv []string, files [3]*os.File) (p process, err error) {
	for i, file := range files {
		fd, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return p, err
		}
		files[i] = os.NewFile(uintptr(fd), file.Name())
	}
	request := gang.Request{Argv: argv, Env: s.environment(rank), Cards: s.cardsOf(rank)}
	request.Dir, err = filepath.Abs(s.flags.last("chdir"))
	if err != nil {
		return p, err
	}
	remote := s.roster.Start(s.seats[s.tasks[rank].node].host, request, files)
	return process{remote.Signal, func() gang.Exit {
		exit, err := remote.Wait()
		for _, file := range files {
			_ = file.Close()
		}
		if err != nil {
			printError("srun: error: " + err.Error())
			exit.Status = 1
		}
		return exit
	}}, nil
}

// supervise passes signals on, and ends the tasks at --time, --wait or --kill-on-bad-exit. It returns their highest status.
func (s *step) supervise(
	live map[int]func(syscall.Signal), ends <-chan taskEnd, signals <-chan os.Signal, limit time.Duration,
) (worst int) {
	send := func(sig os.Signal) {
		number, _ := sig.(syscall.Signal)
		for _, signal := range live {
			signal(number)
		}
	}
	var stop, kill <-chan time.Time
	if limit > 0 {
		stop = time.After(limit)
	}
	wait, _ := strconv.Atoi(s.flags.last("wait"))
	for left := len(s.tasks); left > 0; {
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
			left, worst = left-1, max(worst, end.Status)
			if end.how() != "" {
				printError(fmt.Sprintf("srun: error: %s: task %d: %s", s.hostOf(end.rank), end.rank, end.how()))
			}
			if end.how() != "" && kill == nil && s.flags.has("kill-on-bad-exit") && s.flags.last("kill-on-bad-exit") != "0" {
				stop = time.After(0)
			} else if wait > 0 && left == len(s.tasks)-1 {
				stop = time.After(time.Duration(wait) * time.Second)
			}
		}
	}
	return worst
}
