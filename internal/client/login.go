package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/ssh"
)

// Login logs in to a node with ssh, which may prompt on this process's terminal, and has the coordinator use that
// connection. On a server's queue it is the server that logs in, unless the node is the server itself.
func (c *Client) Login(ctx context.Context, node string, progress func(clientapi.Progress)) error {
	if server := c.Queue.Server; server != nil && strings.EqualFold(node, server.Name) {
		if err := c.LoginTo(ctx, server.Name, server.Target); err != nil {
			return err
		}
		if err := c.Reach(ctx, c.notify); err != nil {
			return err
		}
		c.notify("logged in to the queue on " + server.Name)
		return nil
	}
	candidate, err := Ask(ctx, c, clientapi.Locate, node)
	if err != nil {
		return err
	}
	if c.Queue.Server != nil {
		if err := c.onServer(ctx, "login", candidate.Name); err != nil {
			return fmt.Errorf("the login to %s from %s failed (%w)", candidate.Name, c.Queue.Server.Name, err)
		}
		return nil
	}
	if err := c.LoginTo(ctx, candidate.Name, candidate.Target); err != nil {
		return err
	}
	return c.Add(ctx, candidate, progress)
}

// LoginTo logs in from this machine, on this process's terminal, and leaves the connection open for later logins.
func (c *Client) LoginTo(ctx context.Context, name string, target ssh.Target) error {
	login, err := c.SSH().Login(ctx, target)
	if err != nil {
		return err
	}
	login.Stderr = os.Stderr
	if err := login.Run(); err != nil {
		return loginError(name, err)
	}
	return nil
}

// onServer runs a hecate command on the queue's machine, on this process's terminal.
func (c *Client) onServer(ctx context.Context, args ...string) error {
	cmd, err := c.SSH().Interactive(ctx, c.Queue.Server.Target, args...)
	if err != nil {
		return err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}

func loginError(node string, cause error) error {
	err := fmt.Errorf("the login to %s failed (ssh: %w)", node, cause)
	if !HasTerminal() {
		return fmt.Errorf("%w; ssh needs a terminal to prompt, so run `hecate login %s` in one", err, node)
	}
	return err
}

// HasTerminal reports whether the process has a controlling terminal. ssh prompts there, whatever stdin is.
func HasTerminal() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	_ = terminal.Close()
	return true
}

// sshFailed is the exit code with which ssh reports a failure of its own.
const sshFailed = 255

// Shell opens a login shell on a node, on this process's terminal. It runs ssh directly, so it works even when the
// node's agent does not.
func (c *Client) Shell(ctx context.Context, node clientapi.Node) error {
	shell, err := c.shellCommand(ctx, node)
	if err != nil {
		return err
	}
	shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
	err = shell.Run()
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return err
	}
	if exit.ExitCode() == sshFailed && (!node.Local || c.Queue.Remote()) {
		return fmt.Errorf("ssh could not reach %s, or lost the connection", node.Name)
	}
	return nil // any other code comes from the last command that the user typed
}

func (c *Client) shellCommand(ctx context.Context, node clientapi.Node) (*exec.Cmd, error) {
	switch server := c.Queue.Server; {
	case server != nil && node.Local:
		return c.SSH().Shell(ctx, server.Target)
	case server != nil:
		return c.SSH().Interactive(ctx, server.Target, "node-shell", node.Name)
	case node.Local:
		return exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "sh")), nil
	}
	candidate, err := Ask(ctx, c, clientapi.Locate, node.Name)
	if err != nil {
		return nil, err
	}
	return c.SSH().Shell(ctx, candidate.Target)
}
