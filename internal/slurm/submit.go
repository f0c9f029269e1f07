package slurm

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// Answer is what became of a submission.
type Answer struct {
	// ID is set if it was accepted, and Said otherwise.
	ID, Said string
	Kind     AnswerKind
}

// OwnLimit reports whether the limit that was reached counts only this user's jobs.
func (a Answer) OwnLimit() bool { return ownLimit().MatchString(a.Said) }

// AnswerKind says what to do next.
type AnswerKind int

// The kinds. After Unknown or Full the job may be in the queue after all, and only squeue can tell.
const (
	Unknown AnswerKind = iota
	Accepted
	Refused
	// Full means that a limit on the number of jobs has been reached.
	Full
)

var (
	full     = text.NewPattern(`MaxSubmit|GrpSubmit|temporarily unable to accept|temporarily unavailable`)
	ownLimit = text.NewPattern(`AssocMaxSubmitJobLimit|QOSMaxSubmitJobPerUserLimit`)
	away     = text.NewPattern(`(?i)unable to contact|timed out|zero bytes|connection|communication|munge|authentication|standby|not on the login PATH|signal: killed`)
	id       = text.NewPattern(`(?m)^(\d+)(;\S+)?$`)
)

// The files of a submission's directory that sbatch writes to. They outlast the process that started it.
const (
	stdoutName = "sbatch.out"
	stderrName = "sbatch.err"
)

// Submit runs sbatch on a script. It goes on if this process dies, so its answer is left in the script's directory.
// It holds a lock on the file at lockPath while it runs. It has the limits of submitter, which Slurm may pass on to the job.
func (c Client) Submit(ctx context.Context, script string, options []string, submitter *environ.Traits, lockPath string) Answer {
	dir := filepath.Dir(script)
	running, stop := context.WithTimeout(context.WithoutCancel(ctx), patience)
	cmd, err := c.command(running, "sbatch", append(append([]string{"--parsable"}, options...), script)...)
	stdout, outErr := os.Create(filepath.Join(dir, stdoutName))
	stderr, errErr := os.Create(filepath.Join(dir, stderrName))
	lock, lockErr := takeLock(lockPath)
	if err = errors.Join(err, outErr, errErr, lockErr); err == nil {
		cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = stdout, stderr, []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
		cmd.Path, cmd.Env = submitter.Wrap(cmd.Path, cmd.Env)
		err = cmd.Start()
	}
	_, _, _ = stdout.Close(), stderr.Close(), lock.Close()
	if err != nil {
		stop()
		return Answer{Said: err.Error()}
	}
	ended := make(chan struct{})
	go func() {
		defer stop()
		defer close(ended)
		_ = cmd.Wait() // what it wrote tells
	}()
	for {
		select {
		case <-ctx.Done():
			return Answer{}
		case <-ended:
			return Submitted(dir, cmd.ProcessState.Exited())
		case <-time.After(200 * time.Millisecond):
		}
		if Submitted(dir, false).Kind == Full { // it would sleep and try again for minutes
			stop()
		}
	}
}

// Submitted reads the answer that sbatch has left in a directory. Only one that exited by itself has refused anything.
func Submitted(dir string, exited bool) Answer {
	stdout, _ := os.ReadFile(filepath.Join(dir, stdoutName))
	stderr, _ := os.ReadFile(filepath.Join(dir, stderrName))
	switch said, match := tidy(string(stderr)), id().FindSubmatch(stdout); {
	case match != nil && strings.HasSuffix(string(stdout), "\n"):
		return Answer{ID: string(match[1]), Kind: Accepted}
	case full().MatchString(said):
		return Answer{Said: said, Kind: Full}
	case exited && said != "" && !away().MatchString(said):
		return Answer{Said: said, Kind: Refused}
	default:
		return Answer{Said: said}
	}
}

func takeLock(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		return nil, errors.New("an earlier sbatch is still running")
	}
	return file, nil
}

// Submitting reports whether an sbatch that was given this lock is still running.
func Submitting(lockPath string) bool {
	file, err := takeLock(lockPath)
	_ = file.Close()
	return err != nil
}
