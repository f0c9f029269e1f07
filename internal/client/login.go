package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"hecate/internal/protocol/clientapi"
)

// Login logs in to a node with ssh, which may prompt on this process's terminal, and leaves the connection open.
// Pass the result to clientapi.Add to make the coordinator use that connection.
func (c *Client) Login(ctx context.Context, node string) (clientapi.Candidate, error) {
	candidate, err := Ask(ctx, c, clientapi.Locate, node)
	if err != nil {
		return clientapi.Candidate{}, err
	}
	ssh, err := c.SSH().Login(ctx, candidate.Target)
	if err != nil {
		return clientapi.Candidate{}, err
	}
	ssh.Stderr = os.Stderr
	if err := ssh.Run(); err != nil {
		return clientapi.Candidate{}, loginError(candidate.Name, err)
	}
	return candidate, nil
}

func loginError(node string, cause error) error {
	err := fmt.Errorf("the login to %s failed (ssh: %w)", node, cause)
	if !hasTerminal() {
		return fmt.Errorf("%w; ssh needs a terminal to prompt, so run `hecate login %s` in one", err, node)
	}
	return err
}

// hasTerminal reports whether the process has a controlling terminal. ssh prompts there, whatever stdin is.
func hasTerminal() bool {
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
	if exit.ExitCode() == sshFailed && !node.Local {
		return fmt.Errorf("ssh could not reach %s, or lost the connection", node.Name)
	}
	return nil // any other code comes from the last command that the user typed
}

func (c *Client) shellCommand(ctx context.Context, node clientapi.Node) (*exec.Cmd, error) {
	if node.Local {
		return exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "sh")), nil
	}
	candidate, err := Ask(ctx, c, clientapi.Locate, node.Name)
	if err != nil {
		return nil, err
	}
	return c.SSH().Shell(ctx, candidate.Target)
}
