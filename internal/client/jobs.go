package client

import (
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// Follow calls changed for each change of a job until the job has settled, and returns its last state.
func (c *Client) Follow(ctx context.Context, ref job.Ref, changed func(clientapi.Job) error) (clientapi.Job, error) {
	var last clientapi.Job
	err := c.retryOnDisconnect(ctx, func() error {
		return Each(ctx, c, clientapi.Follow, ref, func(j clientapi.Job) error {
			last = j
			return changed(j)
		})
	})
	return last, err
}

// Wait returns a job once it has settled.
func (c *Client) Wait(ctx context.Context, ref job.Ref) (clientapi.Job, error) {
	return c.Follow(ctx, ref, func(clientapi.Job) error { return nil })
}

// Log passes a job's output to handle. It delivers each byte once, even if the coordinator restarts.
func (c *Client) Log(ctx context.Context, request clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
	limited := request.Limit > 0
	return c.retry(request.Follow)(ctx, func() error {
		if limited && request.Limit <= 0 { // a limit of zero would ask for everything
			return nil
		}
		return Each(ctx, c, clientapi.Log, request, func(part clientapi.LogPart) error {
			// Advance the request, so that a repeated call resumes after this part.
			if request.Attempt != 0 && part.Attempt != request.Attempt {
				request.Offset = 0
			}
			request.Attempt = part.Attempt
			for _, chunk := range part.Chunks {
				request.Offset = chunk.End()
				if limited {
					request.Limit -= int64(len(chunk.Data))
				}
			}
			return handle(part)
		})
	})
}

// retry returns how a call is repeated: for as long as it takes if it follows a job, and otherwise briefly.
func (c *Client) retry(follows bool) func(context.Context, func() error) error {
	if follows {
		return c.retryOnDisconnect
	}
	return c.retryBriefly
}

// parallelLogs is how many tasks' logs Ended fetches at once. Each costs a round trip.
const parallelLogs = 64

// Ended calls handle once for each task of an array that wrote output or did not succeed, in the order in which the
// tasks end. log is the task's whole output if that is short and available, and nil otherwise.
func (c *Client) Ended(
	ctx context.Context, request clientapi.EndedRequest, handle func(task clientapi.Job, log []clientapi.LogPart) error,
) error {
	return c.retry(request.Follow)(ctx, func() error {
		return Each(ctx, c, clientapi.Ended, request, func(tasks []clientapi.Job) error {
			for batch := range slices.Chunk(tasks, parallelLogs) {
				for i, log := range c.shortLogs(ctx, batch) {
					if err := handle(batch[i], log); err != nil {
						return err
					}
					request.Turn = max(request.Turn, batch[i].Turn)
				}
			}
			return nil
		})
	})
}

// shortLogs fetches the tasks' logs in parallel. An entry is nil if the log is empty, long or not available in full.
func (c *Client) shortLogs(ctx context.Context, tasks []clientapi.Job) [][]clientapi.LogPart {
	logs := make([][]clientapi.LogPart, len(tasks))
	var fetches sync.WaitGroup
	for i, task := range tasks {
		if task.LogSize != 0 && task.LogSize <= joblog.TailSize && len(task.Gang.Nodes) == 0 {
			fetches.Go(func() { logs[i] = c.completeLog(ctx, task) })
		}
	}
	fetches.Wait()
	return logs
}

// completeLog returns a task's log, or nil if any of it is missing.
func (c *Client) completeLog(ctx context.Context, task clientapi.Job) []clientapi.LogPart {
	var parts []clientapi.LogPart
	request := clientapi.LogRequest{Ref: task.Ref, Attempt: task.Attempt, Limit: task.LogSize}
	err := Each(ctx, c, clientapi.Log, request, func(part clientapi.LogPart) error {
		if part.Notice != "" {
			return io.ErrUnexpectedEOF
		}
		parts = append(parts, part)
		return nil
	})
	if err != nil {
		return nil
	}
	return parts
}

// Retry runs a job again.
func (c *Client) Retry(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
	if err := c.complete(ctx, &a); err != nil {
		return clientapi.Receipt{}, err
	}
	receipt, err := Ask(ctx, c, clientapi.Retry, a)
	receipt.Warning = strings.Trim(staleScript(receipt.Request)+"; "+receipt.Warning, "; ")
	return receipt, err
}

// Update changes a job that has not ended.
func (c *Client) Update(ctx context.Context, a clientapi.Amendment) (clientapi.Receipt, error) {
	if err := c.complete(ctx, &a); err != nil {
		return clientapi.Receipt{}, err
	}
	return Ask(ctx, c, clientapi.Amend, a)
}

// Hold holds a waiting job, or releases it.
func (c *Client) Hold(ctx context.Context, ref job.Ref, held bool) (clientapi.Receipt, error) {
	flags := []route.Setting{{Key: "hold", Value: strconv.FormatBool(held)}}
	return Ask(ctx, c, clientapi.Amend, clientapi.Amendment{Ref: ref, Flags: flags})
}

// complete adds what an amendment takes from this process: the variables that it newly asks for, and the time zone.
func (c *Client) complete(ctx context.Context, a *clientapi.Amendment) error {
	a.Flags, a.Env = route.FixBegin(a.Flags, c.Now().Local()), os.Environ()
	if !c.Queue.Remote() {
		return nil
	}
	env := a.Env
	a.Env = nil
	names, err := Ask(ctx, c, clientapi.Variables, *a)
	a.Env = askedFor(env, names)
	return err
}
