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

// maxLog is the size past which a daemon's log is set aside at its next start.
const maxLog = 4 << 20

// Start runs `hecate serve NAME args...` detached from the terminal and the
// login, and connects to it. If several clients race, all get the one that won.
func (d Daemon) Start(ctx context.Context, args ...string) (*wire.Session, error) {
	binary, err := KeepBinary(d.Home)
	if err != nil {
		return nil, fmt.Errorf("cannot start the %s: %w", d.Name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var exited <-chan error
	for pause := time.Millisecond; ctx.Err() == nil; pause = min(2*pause, 20*time.Millisecond) {
		if exited == nil {
			if exited, err = d.spawn(binary, args); err != nil {
				return nil, fmt.Errorf("cannot start the %s: %w", d.Name, err)
			}
		}
		select {
		case err := <-exited:
			if err != nil {
				return nil, fmt.Errorf("cannot start the %s: %w", d.Name, err)
			}
			exited = nil // another holds the lock: it is either starting or on its way out
		case <-time.After(pause):
		}
		if session, err := d.Dial(ctx); !errors.Is(err, ErrNotRunning) {
			return session, err
		}
	}
	return nil, fmt.Errorf("the %s did not start; see %s", d.Name, d.LogPath())
}

// spawn starts the daemon. The channel reports its exit, with its last words if it failed.
func (d Daemon) spawn(binary string, args []string) (<-chan error, error) {
	if info, err := os.Stat(d.LogPath()); err == nil && info.Size() > maxLog {
		_ = os.Rename(d.LogPath(), d.LogPath()+".old")
	}
	log, err := os.OpenFile(d.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	from, err := log.Seek(0, io.SeekEnd)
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
	go func() { exited <- d.lastWords(cmd.Wait(), from) }()
	return exited, nil
}

func (d Daemon) lastWords(exit error, from int64) error {
	if exit == nil {
		return nil
	}
	if log, err := os.ReadFile(d.LogPath()); err == nil && int64(len(log)) > from {
		return errors.New(strings.TrimPrefix(text.LastLine(string(log[from:])), "hecate: "))
	}
	return fmt.Errorf("%w; see %s", exit, d.LogPath())
}

// closeInheritedOnExec keeps a daemon from holding its starter's pipes and locks open.
func closeInheritedOnExec() {
	open, _ := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, err := strconv.Atoi(entry.Name()); err == nil && fd > 2 {
			unix.CloseOnExec(fd)
		}
	}
}
