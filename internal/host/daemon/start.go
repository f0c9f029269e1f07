package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// maxLog is the size, in bytes, above which a daemon's log is renamed to *.old at the next start.
const maxLog = 4 << 20

// Start runs `hecate serve NAME args...`, detached from the terminal and the login session, and connects to it.
// If several clients start a daemon at once, they all connect to the one that gets the lock.
func (d Daemon) Start(ctx context.Context, args ...string) (*wire.Session, error) {
	binary, err := KeepBinary(d.Home)
	if err != nil {
		return nil, fmt.Errorf("cannot start the %s: %w", d.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var exited <-chan error
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 20*time.Millisecond) {
		if exited == nil {
			exited, err = d.spawn(binary, args)
			if err != nil {
				return nil, fmt.Errorf("cannot start the %s: %w", d.Name, err)
			}
		}
		select {
		case err := <-exited:
			if err != nil {
				return nil, fmt.Errorf("cannot start the %s: %w", d.Name, err)
			}
			exited = nil // another daemon holds the lock, and is starting or stopping
		case <-time.After(pause):
		}
		if session, err := d.Dial(ctx); !errors.Is(err, ErrNotRunning) {
			return session, err
		}
	}
	return nil, fmt.Errorf("the %s did not start; see %s", d.Name, d.LogPath())
}

// spawn starts the daemon's process. The channel receives the process's exitError.
func (d Daemon) spawn(binary string, args []string) (<-chan error, error) {
	if info, err := os.Stat(d.LogPath()); err == nil && info.Size() > maxLog {
		_ = os.Rename(d.LogPath(), d.LogPath()+".old")
	}
	log, err := os.OpenFile(d.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	logOffset, err := log.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, err
	}
	closeInheritedOnExec()
	cmd := exec.Command(binary, append([]string{"serve", string(d.Name)}, args...)...)
	cmd.Dir = "/"
	cmd.Env = append(os.Environ(), "HECATE_HOME="+d.Home.Root)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- d.exitError(cmd.Wait(), logOffset) }()
	return exited, nil
}

// exitError explains a failed exit with the last line that the daemon logged after logOffset. It is nil if exit is.
func (d Daemon) exitError(exit error, logOffset int64) error {
	if exit == nil {
		return nil
	}
	if log, err := os.ReadFile(d.LogPath()); err == nil && int64(len(log)) > logOffset {
		return errors.New(strings.TrimPrefix(text.LastLine(string(log[logOffset:])), "hecate: "))
	}
	return fmt.Errorf("%w; see %s", exit, d.LogPath())
}

// closeInheritedOnExec stops a daemon from inheriting the pipes and locks that this process inherited.
func closeInheritedOnExec() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}
