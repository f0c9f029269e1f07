package builds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
)

// lockPoll is how often a builder looks whether another has finished.
const lockPoll = 50 * time.Millisecond

// Builder makes the builds of one attempt.
type Builder struct {
	Store Store
	// Env and Dir are where its commands run.
	Env environ.Env
	Dir string
	// Announce is told what the attempt waits for, as in "pulling its image".
	Announce func(doing string)
	// Claim is given the path of a build before the attempt depends on it, so that it can be kept from a sweep.
	Claim func(path string) error
	// Watch is given the id of each process that is started, and returns what to call when that has used cpu and ended.
	Watch func(pid int) (ended func(cpu time.Duration))

	lock *os.File
}

// Ensure returns the path of a build. If it is not whole, Ensure waits for whoever is making it, or calls build to make it.
func (b *Builder) Ensure(ctx context.Context, key, doing string, build func(path string) error) (path string, err error) {
	dir := filepath.Join(b.Store.dir, key)
	path, mark := filepath.Join(dir, contentName), filepath.Join(dir, markName)
	if err := b.Claim(path); err != nil {
		return "", err
	}
	for b.lock, err = b.Store.tryLock(key); errors.Is(err, errLocked); b.lock, err = b.Store.tryLock(key) {
		b.Announce(doing)
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(lockPoll):
		}
	}
	if err != nil {
		return "", err
	}
	defer func() {
		unlock(b.lock)
		b.lock = nil
	}()
	if blob.Lstat(mark).Found() {
		return path, os.Chtimes(dir, time.Time{}, time.Now())
	}
	b.Announce(doing)
	retention.Remove(dir)
	if err = os.MkdirAll(dir, 0o700); err == nil {
		err = build(path)
	}
	if err == nil {
		err = blob.SyncDisk(dir)
	}
	if err == nil {
		err = statedir.WriteFile(mark, nil)
	}
	if err != nil {
		retention.Remove(dir)
	}
	return path, err
}

// Failure is a command that failed.
type Failure struct {
	Command string
	Err     error
	// Output is the end of what it wrote.
	Output []byte
}

// complaint matches the line in which pip, uv, conda or a container runtime first says what is wrong.
var complaint = text.NewPattern(`(?m)^\s*(ERROR|[Ee]rror|FATAL|critical|×).*`)

func (f *Failure) Error() string {
	cause := cmp.Or(strings.TrimSpace(complaint().FindString(string(f.Output))), text.LastLine(string(f.Output)))
	return fmt.Sprintf("`%s` failed (%v), and the job's log has its output: %s", f.Command, f.Err, text.Clip(cause, 200))
}

// Run runs a command, and kills its process group if ctx ends. A command that fails gives a *Failure.
func (b *Builder) Run(ctx context.Context, program string, args ...string) error {
	var output tail
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = b.Dir, b.Env.With("PWD="+b.Dir)
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	if b.lock != nil {
		cmd.ExtraFiles = []*os.File{b.lock}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	ended := b.Watch(cmd.Process.Pid)
	err := cmd.Wait()
	ended(cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime())
	if cmd.ProcessState.Success() {
		return nil
	}
	words := append([]string{filepath.Base(program)}, args...)
	end := slices.IndexFunc(words, func(word string) bool {
		return strings.Contains(word, "/") || strings.HasPrefix(word, "--")
	})
	if end > 0 {
		words = words[:end]
	}
	return &Failure{Command: strings.Join(words, " "), Err: err, Output: output}
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	const size = 64 << 10
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-size):]
	return len(p), nil
}
