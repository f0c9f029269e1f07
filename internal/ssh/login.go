package ssh

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"hecate/internal/host/statedir"
)

// masterPrefix starts the name of the control socket of every master connection.
const masterPrefix = "m-"

func (s Client) masterSocket(t Target) string {
	return s.Home.Socket(masterPrefix + statedir.Digest(t.Dest.String()))
}

// Login returns a command that logs in interactively, and leaves a master connection open for later connections to
// share. The caller must run the command on a terminal.
func (s Client) Login(ctx context.Context, t Target) (*exec.Cmd, error) {
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return nil, err
	}
	s.Logout(ctx, t)
	options := s.interactiveOptions(t, config,
		"StrictHostKeyChecking=ask", "HashKnownHosts=no", "LogLevel=INFO",
		"ControlMaster=yes", "ControlPersist=yes", "ControlPath="+quotePath(s.masterSocket(t)),
		// Only the user can reopen this connection, so it tolerates a longer outage than the others.
		"ServerAliveInterval=15", "ServerAliveCountMax=8",
	)
	return s.command(ctx, t, options, "exit"), nil
}

// Shell returns a command that opens an interactive shell on the target, or runs a command line there on a terminal.
// It may prompt for credentials.
func (s Client) Shell(ctx context.Context, t Target, remote ...string) (*exec.Cmd, error) {
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return nil, err
	}
	options := s.interactiveOptions(t, config, "-t", "StrictHostKeyChecking=yes", "LogLevel=ERROR")
	options = slices.DeleteFunc(options, func(option string) bool { return option == "-T" })
	return s.command(ctx, t, options, remote...), nil
}

// interactiveOptions returns the options for an ssh that may prompt. Behind a proxy it adds no ConnectTimeout,
// because the timeout would run while the user answers the jump host's prompts.
func (s Client) interactiveOptions(t Target, config hostConfig, overrides ...string) []string {
	overrides = append(overrides, "BatchMode=no")
	if !config.proxied {
		overrides = append(overrides, config.timeoutOption())
	}
	return s.options(t, config, overrides...)
}

// Logout ends the master connection that Login opened, if there is one.
func (s Client) Logout(ctx context.Context, t Target) { endMaster(ctx, s.masterSocket(t)) }

// LogoutAll ends every master connection.
func (s Client) LogoutAll(ctx context.Context) {
	entries, _ := os.ReadDir(s.Home.Sockets)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), masterPrefix) {
			endMaster(ctx, s.Home.Socket(entry.Name()))
		}
	}
}

func endMaster(ctx context.Context, socket string) {
	if _, err := os.Stat(socket); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	control := "ControlPath=" + quotePath(socket)
	_ = exec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-o", control, "-O", "exit", "master").Run()
	_ = os.Remove(socket)
}

// NeedsAgent reports whether logging in to the target depends on the ssh-agent at AuthSock. That agent exits when the
// user's login session ends.
func (s Client) NeedsAgent(ctx context.Context, t Target) bool {
	if _, err := os.Stat(s.AuthSock); err != nil {
		return false
	}
	if _, err := os.Stat(s.masterSocket(t)); err == nil {
		return false
	}
	s.AuthSock = "" // s is a copy: try the login without the agent
	config, err := s.readConfig(ctx, t)
	if err != nil {
		return false
	}
	failure := s.probe(ctx, t, config, "ControlPath=none")
	return failure != nil && failure.Problem == NeedsLogin
}
