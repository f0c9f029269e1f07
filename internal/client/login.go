package client

import (
	"context"
	"fmt"
	"os"

	"hecate/internal/api"
)

// Login lets ssh prompt on this process's terminal, and leaves the connection
// open for the coordinator. Passing what it returns to api.Add has that used.
func (c *Client) Login(ctx context.Context, node string) (api.Candidate, error) {
	candidate, err := Ask(ctx, c, api.Locate, node)
	if err != nil {
		return api.Candidate{}, err
	}
	ssh, err := c.SSH().Login(ctx, candidate.Target)
	if err != nil {
		return api.Candidate{}, err
	}
	ssh.Stderr = os.Stderr
	if err := ssh.Run(); err != nil {
		return api.Candidate{}, fmt.Errorf("the login to %s failed (ssh: %w)", candidate.Name, err)
	}
	return candidate, nil
}
