package ssh

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Login returns a command that logs in with prompts and leaves a master
// connection behind, which later connections use. Give it a terminal.
func (s Client) Login(ctx context.Context, t Target) (*exec.Cmd, error) {
	found, err := s.settings(ctx, t)
	if err != nil {
		return nil, err
	}
	s.Logout(ctx, t)
	return s.command(ctx, t, s.attended(t, found,
		"StrictHostKeyChecking=ask", "HashKnownHosts=no", "LogLevel=INFO",
		"ControlMaster=yes", "ControlPersist=yes", "ControlPath="+quotePath(s.masterSocket(t)),
		// Another login costs a person's time, so this one sits out a long silence.
		"ServerAliveInterval=15", "ServerAliveCountMax=8",
	), "exit"), nil
}

// Shell returns the command for an interactive login, which prompts if it must.
func (s Client) Shell(ctx context.Context, t Target) (*exec.Cmd, error) {
	found, err := s.settings(ctx, t)
	if err != nil {
		return nil, err
	}
	options := slices.DeleteFunc(s.attended(t, found, "-t", "StrictHostKeyChecking=yes", "LogLevel=ERROR"), func(option string) bool { return option == "-T" })
	return s.command(ctx, t, options), nil
}

// attended returns the options of an ssh that may prompt. Behind a proxy it gets no timeout but the user's own,
// which would run while a person answers the jump host.
func (s Client) attended(t Target, found settings, own ...string) []string {
	if own = append(own, "BatchMode=no"); !found.proxied {
		own = append(own, found.timeoutOption())
	}
	return s.options(t, found, own...)
}

// Logout ends the master connection that Login left, if there is one.
func (s Client) Logout(ctx context.Context, t Target) { s.endMaster(ctx, s.masterSocket(t)) }

// LogoutAll ends every master connection.
func (s Client) LogoutAll(ctx context.Context) {
	entries, _ := os.ReadDir(s.Home.Sockets)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "m-") {
			s.endMaster(ctx, s.Home.Socket(entry.Name()))
		}
	}
}

func (Client) endMaster(ctx context.Context, socket string) {
	if _, err := os.Stat(socket); err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = exec.CommandContext(ctx, "ssh", "-F", os.DevNull, "-o", "ControlPath="+quotePath(socket), "-O", "exit", "master").Run()
	_ = os.Remove(socket)
}

// NeedsAgent reports whether logging in depends on the ssh-agent at AuthSock,
// which goes away with the login session that it belongs to.
func (s Client) NeedsAgent(ctx context.Context, t Target) bool {
	if _, err := os.Stat(s.AuthSock); err != nil {
		return false
	}
	if _, err := os.Stat(s.masterSocket(t)); err == nil {
		return false
	}
	s.AuthSock = ""
	found, err := s.settings(ctx, t)
	if err != nil {
		return false
	}
	failure := s.try(ctx, t, found, "ControlPath=none")
	return failure != nil && failure.Problem == NeedsLogin
}
