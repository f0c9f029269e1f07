package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/rogpeppe/go-internal/testscript"

	"hecate/internal/host/daemon"
	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/testing/testutil"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hecate": main}) }

// Each script has a swarm of one, with a home and a table of its own and no mDNS.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/scripts", RequireExplicitExec: true,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "await": awaitOutput, "table": table, "prometheus": prometheus},
		Setup: func(env *testscript.Env) error {
			for name, value := range map[string]string{
				"HOME": env.WorkDir, "SHELL": "/bin/sh", "HECATE_HOME": filepath.Join(env.WorkDir, "state"), "HECATE_DISCOVERY": "off",
				"XDG_CONFIG_HOME": env.WorkDir, "HERE": statedir.Hostname(), "GORACE": "atexit_sleep_ms=0",
			} {
				env.Setenv(name, value)
			}
			env.Defer(func() { stop(t, env) })
			return writeTable(env.WorkDir, "")
		},
	})
}

// stop ends a script's daemons, and fails if any process of its own is left.
func stop(t *testing.T, env *testscript.Env) {
	cmd := exec.Command("hecate", "stop")
	cmd.Env = env.Vars
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	testutil.Await(t, "every process of "+env.WorkDir+" to end", func() (string, bool) {
		left := proc.Marked("HOME=" + env.WorkDir)
		return fmt.Sprint(left), len(left) == 0
	})
	if dir, err := statedir.At(env.Getenv("HECATE_HOME")); err == nil {
		_ = os.RemoveAll(dir.Sockets)
	}
}

// writeTable gives this machine two slots and no guard, in lines 1 to 4. More keys of its section may follow.
func writeTable(dir, more string) error {
	if err := os.MkdirAll(filepath.Join(dir, "hecate"), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "hecate", "routing.toml"), fmt.Appendf(nil, "[guard]\nenabled = false\n[node.%q]\nslots = 2\n%s", statedir.Hostname(), more), 0o600)
}

// table FILE puts a file's content at the end of the script's table.
func table(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(writeTable(ts.Getenv("WORK"), ts.ReadFile(args[0])))
}

// prometheus FILE checks a file with the parser that node_exporter uses.
func prometheus(ts *testscript.TestScript, _ bool, args []string) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(ts.ReadFile(args[0])))
	ts.Check(err)
	for name, family := range families {
		seen := map[string]bool{}
		for _, metric := range family.Metric {
			if labels := fmt.Sprint(metric.Label); seen[labels] || metric.TimestampMs != nil || family.GetHelp() == "" {
				ts.Fatalf("%s%s is repeated, has a timestamp or lacks its help", name, labels)
			} else {
				seen[labels] = true
			}
		}
	}
}

// exits CODE COMMAND... runs a command that must exit with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("it exited with %d", code)
	}
}

// await PATTERN COMMAND... runs a command until its stdout matches.
func awaitOutput(ts *testscript.TestScript, _ bool, args []string) {
	wanted := regexp.MustCompile("(?m)" + args[0])
	for begin := time.Now(); ts.Exec(args[1], args[2:]...) != nil || !wanted.MatchString(ts.ReadFile("stdout")); time.Sleep(20 * time.Millisecond) {
		if time.Since(begin) > time.Minute {
			ts.Fatalf("no match for %s", args[0])
		}
	}
}

// A terminal that never answers would hold every command up for five seconds.
func TestNoCommandQueriesTheTerminal(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "hecate", "version")
	cmd.Env = []string{"TERM=xterm-256color"}
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	out, _ := io.ReadAll(terminal) // it ends with EIO
	if err := cmd.Wait(); err != nil || !strings.HasPrefix(string(out), "hecate ") {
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
	clientapi.Resolve.Answer(server, func(context.Context, clientapi.Opening) (clientapi.Resolution, error) {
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
	const ssh = "#!/bin/sh\ncase \" $* \" in *' -G '*) echo hostname peer.invalid; echo port 22;; *) exit 255;; esac\n"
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
