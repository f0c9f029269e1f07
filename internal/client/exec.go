package client

import (
	"cmp"
	"context"
	"time"

	"hecate/internal/protocol/clientapi"
)

// defaultExecTimeout limits a command whose request sets no timeout.
const defaultExecTimeout = 30 * time.Second

// Exec runs a command on nodes, and returns once all have answered. It calls progress after each answer.
func (c *Client) Exec(
	ctx context.Context, request clientapi.ExecRequest, progress func(answered int),
) ([]clientapi.Executed, error) {
	request.Timeout = cmp.Or(request.Timeout, defaultExecTimeout)
	var results []clientapi.Executed
	err := Each(ctx, c, clientapi.Exec, request, func(result clientapi.Executed) error {
		results = append(results, result)
		progress(len(results))
		return nil
	})
	return results, err
}
