package remote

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
func (s SSH) Login(ctx context.Context, t Target) (*exec.Cmd, error) {
	found, err := s.settings(ctx, t)
	if err != nil {
		return nil, err
	}
	s.Logout(ctx, t)
	return s.command(ctx, t, s.options(t, found,
		"BatchMode=no", "StrictHostKeyChecking=ask", "HashKnownHosts=no", "LogLevel=INFO",
		"ControlMaster=yes", "ControlPersist=yes", "ControlPath="+quotePath(s.masterSocket(t)),
		// Another login costs a person's time, so this one sits out a long silence.
		"ServerAliveInterval=15", "ServerAliveCountMax=8",
	), "exit"), nil
}

// Shell returns the command for an interactive login, which prompts if it must.
func (s SSH) Shell(ctx context.Context, t Target) (*exec.Cmd, error) {
	found, err := s.settings(ctx, t)
	if err != nil {
		return nil, err
	}
	options := slices.DeleteFunc(s.options(t, found, "-t", "BatchMode=no"), func(option string) bool { return option == "-T" })
	return s.command(ctx, t, options), nil
}

// Logout ends the master connection that Login left, if there is one.
func (s SSH) Logout(ctx context.Context, t Target) { s.endMaster(ctx, s.masterSocket(t)) }

// LogoutAll ends every master connection.
func (s SSH) LogoutAll(ctx context.Context) {
	entries, _ := os.ReadDir(s.Home.Sockets)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "m-") {
			s.endMaster(ctx, s.Home.Socket(entry.Name()))
		}
	}
}

func (SSH) endMaster(ctx context.Context, socket string) {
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
func (s SSH) NeedsAgent(ctx context.Context, t Target) bool {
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
