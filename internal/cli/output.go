package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
)

func (a *app) logsCommand() *cobra.Command {
	var request clientapi.LogRequest
	cmd := a.command("logs [-f] ID", "Print a job's output", 1, 1, func(ctx context.Context, args []string) (err error) {
		if request.Ref, err = parseRef(args[0]); err != nil {
			return err
		}
		j, err := client.Ask(ctx, a.client, clientapi.Follow, request.Ref)
		if err != nil {
			return err
		}
		return a.copyOutput(ctx, j, request)
	})
	cmd.Flags().BoolVarP(&request.Follow, "follow", "f", false, "go on until the job has ended")
	cmd.Flags().IntVar(&request.Attempt, "attempt", 0, "the output of attempt `N` (default: the latest)")
	return cmd
}

// copyOutput is copyLog or, for an array, that for each task as it ends, so that each is whole.
func (a *app) copyOutput(ctx context.Context, j clientapi.Job, request clientapi.LogRequest) error {
	if j.Tasks == nil {
		return a.copyLog(ctx, request)
	}
	return a.client.Ended(ctx, clientapi.EndedRequest{Job: j.Ref.Job, Follow: request.Follow}, func(task clientapi.Job, log []clientapi.LogPart) (err error) {
		if log != nil {
			err = writeLog(log)
		} else if task.LogSize > 0 {
			err = a.copyLog(ctx, clientapi.LogRequest{Ref: task.Ref, Attempt: task.Attempt, Follow: request.Whole, Whole: request.Whole})
		}
		if task.State != job.Done && task.State != job.Cancelled {
			notice("task %s %s", task.Ref, describe.Outcome(task))
		}
		return err
	})
}

// copyLog writes a job's stdout and stderr to this process's.
func (a *app) copyLog(ctx context.Context, request clientapi.LogRequest) error {
	streams := newOutlets()
	defer streams.close()
	attempt := request.Attempt
	return a.client.Log(ctx, request, func(part clientapi.LogPart) error {
		if attempt != 0 && part.Attempt != attempt {
			notice("job %s, attempt %d", request.Ref, part.Attempt)
		}
		if attempt = part.Attempt; part.Notice != "" {
			notice("%s", part.Notice)
		}
		return streams.write(part)
	})
}

func writeLog(parts []clientapi.LogPart) (err error) {
	streams := newOutlets()
	defer streams.close()
	for _, part := range parts {
		err = cmp.Or(err, streams.write(part))
	}
	return err
}

// outlets are stdout and, under true, stderr.
type outlets map[bool]*outlet

func newOutlets() outlets { return outlets{false: newOutlet(os.Stdout), true: newOutlet(os.Stderr)} }

func (o outlets) write(part clientapi.LogPart) error {
	for _, chunk := range part.Chunks {
		if err := o[chunk.Stderr].write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}

func (o outlets) close() {
	o[false].close()
	o[true].close()
}

// outlet passes a job's bytes on untouched or, to a terminal, only those that are safe.
type outlet struct {
	file     *os.File
	filter   *text.Filter
	buffer   []byte
	coloured bool
}

func newOutlet(file *os.File) *outlet {
	if isTerminal(file) {
		return &outlet{file: file, filter: &text.Filter{}}
	}
	return &outlet{file: file}
}

func (o *outlet) write(data []byte) error {
	if o.filter != nil {
		o.buffer = o.filter.Append(o.buffer[:0], data)
		data, o.coloured = o.buffer, o.coloured || slices.Contains(o.buffer, 0x1b)
	}
	return status.around(func() error {
		_, err := o.file.Write(data)
		return err
	}, data)
}

// close leaves no colour of the job's behind.
func (o *outlet) close() {
	if o.coloured {
		_, _ = o.file.WriteString("\x1b[0m")
	}
}

func (a *app) attachCommand() *cobra.Command {
	cmd := a.command("attach ID", "Open the terminal of a job that runs in tmux", 1, 1, func(ctx context.Context, args []string) error {
		ref, err := parseRef(args[0])
		if err != nil {
			return err
		}
		return a.client.Attach(ctx, ref)
	})
	cmd.Long = cmd.Short + ".\nCtrl-] detaches, and the job goes on."
	return cmd
}

// attachWhenRunning attaches once a job has started, and returns it as it is after that.
func (a *app) attachWhenRunning(ctx context.Context, ref job.Ref) (clientapi.Job, error) {
	last, err := a.client.Follow(ctx, ref, func(j clientapi.Job) error {
		if j.State == job.Running {
			return io.EOF
		}
		return nil
	})
	if !errors.Is(err, io.EOF) {
		return last, err
	}
	attachErr := a.client.Attach(ctx, ref)
	// The session closes a moment before the result arrives.
	brief, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if ended, err := a.client.Wait(brief, ref); err == nil {
		return ended, nil
	}
	return last, attachErr
}
