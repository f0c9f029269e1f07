package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"hecate/internal/host/daemon"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// A query to a terminal that never answers would delay every command by five seconds.
func TestNoCommandQueriesTheTerminal(t *testing.T) {
	out, err := outputOnTerminal(t, hecateCommand(t, []string{"TERM=xterm-256color"}, "version"))
	if err != nil || !strings.HasPrefix(out, "hecate ") {
		t.Errorf("got %q, %v", out, err)
	}
}

// fakeCoordinator serves the given calls in a temporary state directory. It returns an environment in which hecate
// talks to it.
func fakeCoordinator(t *testing.T, server *wire.Server) []string {
	home, err := statedir.At(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	listener, err := daemon.Listen(daemon.Daemon{Name: daemon.Coordinator, Home: home}.Socket())
	if err != nil {
		t.Fatal(err)
	}
	clientapi.Greet.Answer(server, func(context.Context, clientapi.Greeting) (clientapi.Overview, error) {
		return clientapi.Overview{}, nil
	})
	clientapi.Resolve.Answer(server, func(context.Context, clientapi.ResolveRequest) (clientapi.Resolution, error) {
		return clientapi.Resolution{}, nil
	})
	var serving sync.WaitGroup
	serving.Go(func() { server.Accept(t.Context(), listener) })
	t.Cleanup(func() {
		serving.Wait()
		_ = os.RemoveAll(home.Sockets)
	})
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "HECATE_HOME=" + home.Root, "HECATE_DISCOVERY=off",
		"HECATE_LEDGER=off",
		"GORACE=atexit_sleep_ms=0",
	}
}

// hecateCommand returns a command that runs in an empty directory, and is killed if it hangs.
func hecateCommand(t *testing.T, env []string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "hecate", args...)
	cmd.Env = env
	cmd.Dir = t.TempDir()
	return cmd
}

// terminateDuringSubmit runs a command, and sends it SIGTERM twice, as timeout(1) does, while the coordinator has
// yet to answer its submission. The job gets the id 7, and stays queued until it is cancelled.
func terminateDuringSubmit(t *testing.T, command string) (output string, code int) {
	ref := job.ID(7).Ref()
	started, cancelled := make(chan *os.Process, 1), make(chan struct{})
	var server wire.Server
	clientapi.Submit.Answer(&server, func(context.Context, clientapi.Submission) (clientapi.Receipt, error) {
		process := <-started
		err := errors.Join(process.Signal(syscall.SIGTERM), process.Signal(syscall.SIGTERM))
		return clientapi.Receipt{Job: clientapi.Job{Ref: ref, State: job.Queued}}, err
	})
	clientapi.Cancel.Answer(&server, func(_ context.Context, refs []job.Ref) ([]clientapi.Job, error) {
		if slices.Contains(refs, ref) {
			close(cancelled)
		}
		return nil, nil
	})
	clientapi.Follow.Answer(&server, func(ctx context.Context, _ job.Ref) (clientapi.Job, error) {
		select {
		case <-cancelled:
			return clientapi.Job{Ref: ref, State: job.Cancelled}, nil
		case <-ctx.Done():
			return clientapi.Job{}, ctx.Err()
		}
	})
	clientapi.Log.Answer(&server, func(context.Context, clientapi.LogRequest) (clientapi.LogPart, error) {
		return clientapi.LogPart{Attempt: 1}, nil
	})

	var out strings.Builder
	cmd := hecateCommand(t, fakeCoordinator(t, &server), command, "--", "true")
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	started <- cmd.Process
	_ = cmd.Wait() // the caller checks the exit code
	return out.String(), cmd.ProcessState.ExitCode()
}

func TestRunCancelsAJobThatWasBeingSubmitted(t *testing.T) {
	if out, code := terminateDuringSubmit(t, "run"); code != 130 || !strings.Contains(out, "job 7 was cancelled") {
		t.Errorf("exit code %d, output %q", code, out)
	}
}

func TestSubmitPrintsTheIDDespiteASignal(t *testing.T) {
	if out, code := terminateDuringSubmit(t, "submit"); code != 0 || !strings.HasSuffix(out, "\n7\n") {
		t.Errorf("exit code %d, output %q", code, out)
	}
}

func TestAFailedLoginSaysWhetherItLackedATerminal(t *testing.T) {
	var server wire.Server
	clientapi.Locate.Answer(&server, func(_ context.Context, name string) (clientapi.Candidate, error) {
		return clientapi.Candidate{Name: name}, nil
	})
	bin := t.TempDir()
	const ssh = `#!/bin/sh
case " $* " in *" -G "*) echo hostname peer.invalid; echo port 22;; *) exit 255;; esac
`
	if err := os.WriteFile(filepath.Join(bin, "ssh"), []byte(ssh), 0o700); err != nil {
		t.Fatal(err)
	}
	env := append(fakeCoordinator(t, &server), "PATH="+bin)
	const failure = "hecate: the login to peer failed (ssh: exit status 255)"

	detached := hecateCommand(t, env, "login", "peer")
	detached.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	out, _ := detached.CombinedOutput()
	if want := failure + "; ssh needs a terminal to prompt, so run `hecate login peer` in one\n"; string(out) != want {
		t.Errorf("without a terminal: got %q, want %q", out, want)
	}
	if out, _ := outputOnTerminal(t, hecateCommand(t, env, "login", "peer")); out != failure+"\r\n" {
		t.Errorf("with a terminal: got %q, want %q", out, failure)
	}
}

// outputOnTerminal runs cmd on a new terminal, and returns what it wrote there.
func outputOnTerminal(t *testing.T, cmd *exec.Cmd) (string, error) {
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	out, _ := io.ReadAll(terminal) // the read ends with EIO
	return string(out), cmd.Wait()
}
