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

// Login lets ssh prompt on this process's terminal, and leaves the connection
// open for the coordinator. Passing what it returns to api.Add has that used.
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

// Shell hands this process's terminal to a login shell on a node. It uses ssh itself, so it works where the agent does not.
func (c *Client) Shell(ctx context.Context, node clientapi.Node) error {
	shell := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "sh"))
	if !node.Local {
		candidate, err := Ask(ctx, c, clientapi.Locate, node.Name)
		if err == nil {
			shell, err = c.SSH().Shell(ctx, candidate.Target)
		}
		if err != nil {
			return err
		}
	}
	shell.Stdin, shell.Stdout, shell.Stderr = os.Stdin, os.Stdout, os.Stderr
	err := shell.Run()
	if exit, ended := errors.AsType[*exec.ExitError](err); !ended {
		return err
	} else if exit.ExitCode() == 255 && !node.Local {
		return fmt.Errorf("ssh could not reach %s, or lost it", node.Name)
	}
	return nil // the status is that of the last command that was typed
}
