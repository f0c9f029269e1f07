package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
)

// stepTimeout limits the wait for each reply from the peer. It does not apply while an upload is being sent.
const stepTimeout = 45 * time.Second

// Connect logs in, installs the agent if necessary, and returns a session with the agent. The connection lasts until
// the session is closed or ctx ends. progress is called at the start of each slow step. Any error is a *Failure.
func (s Client) Connect(ctx context.Context, t Target, progress func(string)) (*wire.Session, error) {
	return s.connect(ctx, t, asNode, "pipe", progress)
}

// connect returns a session with the daemon that the remote hecate, when run with args, joins the connection to.
func (s Client) connect(ctx context.Context, t Target, as role, args string, progress func(string)) (*wire.Session, error) {
	var session *wire.Session
	pipe := func(sh *shell, agent string) (err error) {
		if _, err := fmt.Fprintf(sh, "exec %s %s\n", agent, args); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		session, err = wire.Connect(ctx, sh)
		return err
	}
	err := s.withAgent(ctx, t, as, progress, pipe)
	if err != nil && AsFailure(err).hungUp {
		// A machine that is shutting down also hangs up, so try again before blaming the account.
		err = s.withAgent(ctx, t, as, progress, pipe)
	}
	return session, err
}

// Purge runs `hecate purge` on a machine, which deletes hecate's state and executables there.
func (s Client) Purge(ctx context.Context, t Target) error {
	return s.withAgent(ctx, t, asNode, func(string) {}, func(sh *shell, agent string) error {
		defer sh.Close()
		remoteError, err := sh.ask(`if said=$(` + agent + ` purge 2>&1 </dev/null); then say; else say "failed: $said"; fi`)
		if remoteError != "" {
			return &Failure{Said: text.Clip(remoteError, 200)}
		}
		return err
	})
}

// withAgent logs in, makes sure that hecate is installed, and calls use with the remote shell and hecate's path as a
// shell word. If use returns nil, it has taken over the shell and must close it.
func (s Client) withAgent(
	ctx context.Context, t Target, as role, progress func(string), use func(sh *shell, agent string) error,
) error {
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return err
	}
	// These two words mean the same in every login shell. All further commands go to sh, on its stdin.
	cmd, err := s.batchCommand(ctx, t, config, nil, "exec", "/bin/sh")
	if err != nil {
		return AsFailure(err)
	}
	sh, err := startShell(cmd, stepTimeout+config.connectTimeout())
	if err != nil {
		return diagnose(t, "", err)
	}
	agent, err := s.bootstrap(sh, as, progress)
	if err == nil {
		err = use(sh, agent)
	}
	if err != nil {
		return closeAndDiagnose(t, sh, err)
	}
	return nil
}

// closeAndDiagnose ends ssh after err, and returns the most specific cause of the failure.
func closeAndDiagnose(t Target, sh *shell, err error) *Failure {
	exit := sh.closeAndWait()
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure
	}
	if sh.timedOut.Load() {
		return &Failure{Problem: Unreachable, Said: "it stopped answering during the login"}
	}
	return diagnose(t, sh.stderr.String(), cmp.Or(exit, err))
}

// bootstrapScript defines the function say and the variable state for later scripts, and replies with the platform.
const bootstrapScript = `say() { printf '\n%s%s\n' ` + replyMarker + ` "$*"; }
case $XDG_STATE_HOME in /*) state=$XDG_STATE_HOME;; *) state=$HOME/.local/state;; esac
state=${HECATE_HOME:-$state/hecate}
say "$(uname -sm)"`

// bootstrap prepares a new remote shell, and returns the path of a working hecate there as a shell word.
func (s Client) bootstrap(sh *shell, as role, progress func(string)) (string, error) {
	uname, err := sh.ask(bootstrapScript)
	if err != nil {
		return "", err
	}
	return s.ensureAgent(sh, uname, as, progress)
}
