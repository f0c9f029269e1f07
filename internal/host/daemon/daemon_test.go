package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"hecate/internal/host/proc"
	"hecate/internal/host/statedir"
	"hecate/internal/host/version"
	"hecate/internal/protocol/wire"
	"hecate/internal/testing/testutil"
)

// TestMain lets Start run the test binary as a daemon: `serve NAME VERSION`.
func TestMain(m *testing.M) {
	if len(os.Args) < 4 || os.Args[1] != "serve" {
		os.Exit(m.Run())
	}
	if err := fakeDaemon(Name(os.Args[2]), os.Args[3]); err != nil && !errors.Is(err, ErrTaken) {
		fmt.Fprintln(os.Stderr, "hecate:", err)
		os.Exit(1)
	}
}

// fakeDaemon serves only the stop call. It fails if its version is "broken".
func fakeDaemon(name Name, number string) error {
	if number == "broken" {
		return errors.New("the database is damaged")
	}
	version.Number = number
	home, err := statedir.Open()
	if err != nil {
		return err
	}
	post, err := Daemon{Name: name, Home: home}.Claim()
	if err != nil {
		return err
	}
	defer post.Release()
	ctx, quit := context.WithTimeout(context.Background(), time.Minute) // in case the test is killed
	defer quit()
	return post.Serve(ctx, &wire.Server{}, quit)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHome(t *testing.T) statedir.Dir {
	t.Helper()
	t.Setenv("HECATE_DISCOVERY", "off")
	t.Setenv("HECATE_LEDGER", "off")
	home, err := statedir.At(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home.Sockets) })
	return home
}

// ensure connects to a daemon, starting one of the given version if needed. The test's cleanup stops the daemon.
func ensure(t *testing.T, d Daemon, number string) *wire.Session {
	t.Helper()
	session, err := d.Ensure(t.Context(), number)
	must(t, err)
	t.Cleanup(func() {
		session.Close()
		if running, err := d.Dial(context.Background()); err == nil {
			must(t, d.Stop(context.Background(), running))
		}
		testutil.Await(t, "the daemon to exit", func() (string, bool) {
			process, exists := proc.Get(session.Server.PID)
			return fmt.Sprint(process), !exists
		})
	})
	return session
}

func TestOnlyOneClaimSucceedsUntilItIsReleased(t *testing.T) {
	home := newHome(t)
	agent := Daemon{Name: Agent, Home: home}
	first, err := agent.Claim()
	must(t, err)
	defer first.Release()
	if !strings.HasPrefix(first.Binary, home.Root+"/bin/") {
		t.Errorf("the binary %s is not a kept copy", first.Binary)
	}
	if _, err := agent.Claim(); !errors.Is(err, ErrTaken) {
		t.Errorf("a second claim gave %v", err)
	}
	coordinator, err := Daemon{Name: Coordinator, Home: home}.Claim()
	must(t, err)
	coordinator.Release()

	first.Release()
	next, err := agent.Claim()
	must(t, err)
	next.Release()
}

func TestAFailedClaimReleasesTheLock(t *testing.T) {
	d := Daemon{Name: Agent, Home: newHome(t)}
	writeFile(t, d.Home.Root+"/bin", "a file where the directory should be")
	if _, err := d.Claim(); err == nil {
		t.Fatal("the claim succeeded without a kept binary")
	}
	lock := d.lock()
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked {
		t.Errorf("the lock is still held: %v", err)
	}
}

func TestStopReturnsOnceAnotherDaemonCanStart(t *testing.T) {
	d := Daemon{Name: Agent, Home: newHome(t)}
	must(t, d.Stop(t.Context(), ensure(t, d, version.Number)))
	post, err := d.Claim()
	must(t, err)
	post.Release()
	if _, err := d.Dial(t.Context()); !errors.Is(err, ErrNotRunning) {
		t.Errorf("Dial gave %v", err)
	}
}

func TestEnsureReplacesOnlyAnOlderDaemon(t *testing.T) {
	for running, replaced := range map[string]bool{"0.0.1": true, version.Number: false, "999.0.0": false} {
		t.Run(running, func(t *testing.T) {
			d := Daemon{Name: Coordinator, Home: newHome(t)}
			first := ensure(t, d, running).Server
			second := ensure(t, d, version.Number).Server
			if first.Version != running || (second.PID != first.PID) != replaced {
				t.Errorf("first %+v, and then %+v", first, second)
			}
		})
	}
}

func TestStartReportsTheLastLineOfADaemonThatFails(t *testing.T) {
	d := Daemon{Name: Agent, Home: newHome(t)}
	writeFile(t, d.LogPath(), "a line from an earlier run\n")
	_, err := d.Start(t.Context(), "broken")
	if want := "cannot start the agent: the database is damaged"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestListenReplacesAStaleSocketWithAPrivateOne(t *testing.T) {
	d := Daemon{Name: Agent, Home: newHome(t)}
	writeFile(t, d.Socket(), "")
	listener, err := Listen(d.Socket())
	must(t, err)
	defer listener.Close()
	info, err := os.Stat(d.Socket())
	must(t, err)
	if info.Mode() != os.ModeSocket|0o600 {
		t.Errorf("the mode is %s", info.Mode())
	}
}
