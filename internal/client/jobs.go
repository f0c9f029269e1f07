package client

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
)

// Follow passes on each change of a job until it has settled, and returns it then.
func (c *Client) Follow(ctx context.Context, ref job.Ref, changed func(clientapi.Job) error) (last clientapi.Job, err error) {
	err = c.persist(ctx, func() error {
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

// Log passes on a job's output, each byte once, even if the coordinator restarts.
func (c *Client) Log(ctx context.Context, request clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
	limited := request.Limit > 0
	return c.persist(ctx, func() error {
		if limited && request.Limit <= 0 {
			return nil
		}
		return Each(ctx, c, clientapi.Log, request, func(part clientapi.LogPart) error {
			if request.Attempt != 0 && part.Attempt != request.Attempt {
				request.Offset = 0
			}
			request.Attempt = part.Attempt
			for _, chunk := range part.Chunks {
				if request.Offset = chunk.End(); limited {
					request.Limit -= int64(len(chunk.Data))
				}
			}
			return handle(part)
		})
	})
}

// Ended passes on each task of an array that wrote something or did not succeed, once, in the order in
// which they end. Short logs come with their tasks: they are fetched many at a time, as each takes a round trip.
func (c *Client) Ended(ctx context.Context, request clientapi.EndedRequest, handle func(task clientapi.Job, log []clientapi.LogPart) error) error {
	const atOnce = 64
	return c.persist(ctx, func() error {
		return Each(ctx, c, clientapi.Ended, request, func(tasks []clientapi.Job) error {
			for some := range slices.Chunk(tasks, atOnce) {
				for i, log := range c.shortLogs(ctx, some) {
					if err := handle(some[i], log); err != nil {
						return err
					}
					request.Turn = max(request.Turn, some[i].Turn)
				}
			}
			return nil
		})
	})
}

// shortLogs has nil for a log that is long, or that cannot be had whole at present.
func (c *Client) shortLogs(ctx context.Context, tasks []clientapi.Job) [][]clientapi.LogPart {
	logs := make([][]clientapi.LogPart, len(tasks))
	var all sync.WaitGroup
	for i, task := range tasks {
		if task.LogSize == 0 || task.LogSize > joblog.TailSize {
			continue
		}
		all.Go(func() {
			if Each(ctx, c, clientapi.Log, clientapi.LogRequest{Ref: task.Ref, Attempt: task.Attempt, Limit: task.LogSize}, func(part clientapi.LogPart) error {
				if logs[i] = append(logs[i], part); part.Notice != "" {
					return io.ErrUnexpectedEOF
				}
				return nil
			}) != nil {
				logs[i] = nil
			}
		})
	}
	all.Wait()
	return logs
}

// execTimeout is how long a command may take on a node, unless its request says otherwise.
const execTimeout = 30 * time.Second

// Exec runs a command on nodes, and returns once all have answered. progress is told how many have.
func (c *Client) Exec(ctx context.Context, request clientapi.ExecRequest, progress func(int)) (results []clientapi.Executed, err error) {
	request.Timeout = cmp.Or(request.Timeout, execTimeout)
	err = Each(ctx, c, clientapi.Exec, request, func(result clientapi.Executed) error {
		results = append(results, result)
		progress(len(results))
		return nil
	})
	return results, err
}
