package slurm

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// Answer is the outcome of running sbatch.
type Answer struct {
	// ID is Slurm's job id, if the job was accepted.
	ID string
	// Said is the error message, if the job was not accepted.
	Said string
	Kind AnswerKind
}

// OwnLimit reports whether the job was refused because of a limit that counts only this user's jobs.
func (a Answer) OwnLimit() bool { return perUserLimit().MatchString(a.Said) }

// AnswerKind classifies an Answer.
type AnswerKind int

// After Unknown or Full, the job may still have reached the queue. Only squeue can tell.
const (
	// Unknown means that sbatch gave no definite answer.
	Unknown AnswerKind = iota
	// Accepted means that the job is in Slurm's queue.
	Accepted
	// Refused means that Slurm rejected the job, and would do so again.
	Refused
	// Full means that a limit on the number of submitted jobs has been reached.
	Full
)

var (
	submitLimit  = text.NewPattern(`MaxSubmit|GrpSubmit|temporarily unable to accept|temporarily unavailable`)
	perUserLimit = text.NewPattern(`AssocMaxSubmitJobLimit|QOSMaxSubmitJobPerUserLimit`)
	// parsableID matches the output of `sbatch --parsable`: "ID" or "ID;CLUSTER".
	parsableID = text.NewPattern(`(?m)^(\d+)(;\S+)?$`)
)

// sbatch's output goes to these files in the script's directory, so that it can be read after a restart.
const (
	stdoutName = "sbatch.out"
	stderrName = "sbatch.err"
)

// Submit runs sbatch on a script. sbatch keeps running if ctx ends or this process dies; Submitted can then read its
// answer. sbatch holds a lock on lockPath until it exits. It runs with the umask and resource limits of submitter,
// because Slurm may propagate them to the job.
func (c Client) Submit(
	ctx context.Context, script string, options []string, submitter *environ.Traits, lockPath string,
) Answer {
	dir := filepath.Dir(script)
	sbatchCtx, stop := context.WithTimeout(context.WithoutCancel(ctx), commandTimeout)
	cmd, err := c.startSbatch(sbatchCtx, script, options, submitter, lockPath)
	if err != nil {
		stop()
		return Answer{Said: err.Error()}
	}
	ended := make(chan struct{})
	go func() {
		defer stop()
		defer close(ended)
		_ = cmd.Wait() // the outcome is read from the output files
	}()
	for {
		select {
		case <-ctx.Done():
			return Answer{}
		case <-ended:
			return Submitted(dir, cmd.ProcessState.Exited())
		case <-time.After(200 * time.Millisecond):
		}
		if Submitted(dir, false).Kind == Full { // sbatch would keep retrying for minutes
			stop()
		}
	}
}

// startSbatch starts sbatch in its own session, with its output files and the lock.
func (c Client) startSbatch(
	ctx context.Context, script string, options []string, submitter *environ.Traits, lockPath string,
) (*exec.Cmd, error) {
	// The files are truncated even if another step fails, so that an earlier answer is not read as this one's.
	dir := filepath.Dir(script)
	stdout, stdoutErr := os.Create(filepath.Join(dir, stdoutName))
	stderr, stderrErr := os.Create(filepath.Join(dir, stderrName))
	lock, lockErr := takeLock(lockPath)
	for _, file := range []*os.File{stdout, stderr, lock} {
		defer file.Close() // sbatch has its own copies; closing a nil file is harmless
	}
	cmd, cmdErr := c.command(ctx, "sbatch", slices.Concat([]string{"--parsable"}, options, []string{script})...)
	if err := errors.Join(cmdErr, stdoutErr, stderrErr, lockErr); err != nil {
		return nil, err
	}
	cmd.Stdout, cmd.Stderr = stdout, stderr
	cmd.ExtraFiles = []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Path, cmd.Env = submitter.Wrap(cmd.Path, cmd.Env)
	return cmd, cmd.Start()
}

// Submitted reads the answer from sbatch's output files in dir. exited says that sbatch is known to have exited
// normally; without it, an error message does not count as a refusal.
func Submitted(dir string, exited bool) Answer {
	stdout, _ := os.ReadFile(filepath.Join(dir, stdoutName))
	if match := parsableID().FindSubmatch(stdout); match != nil && strings.HasSuffix(string(stdout), "\n") {
		return Answer{ID: string(match[1]), Kind: Accepted}
	}
	stderr, _ := os.ReadFile(filepath.Join(dir, stderrName))
	message := tidyMessage(string(stderr))
	switch {
	case submitLimit().MatchString(message):
		return Answer{Said: message, Kind: Full}
	case exited && message != "" && !noAnswer().MatchString(message):
		return Answer{Said: message, Kind: Refused}
	}
	return Answer{Said: message, Kind: Unknown}
}

// takeLock returns an open file that holds an exclusive lock on path. A child that inherits the file holds it too.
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

// Submitting reports whether an sbatch that Submit started with this lockPath is still running.
func Submitting(lockPath string) bool {
	file, err := takeLock(lockPath)
	if err != nil {
		return true
	}
	_ = file.Close()
	return false
}
