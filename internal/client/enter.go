package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// Visit is a command to run beside a job.
type Visit struct {
	// Argv is an argument vector, a line for sh if it has one word, or empty for the user's shell.
	Argv []string
	// Ports are forwarded while it runs.
	Ports []job.Port
	// Stdout and Stderr get its output, unless it has a terminal. It has one if this process's stdin and stdout are one.
	Stdout, Stderr io.Writer
}

var (
	// ErrLeft means that the user has pressed Ctrl-], which hangs up on a visit.
	ErrLeft = errors.New("left with Ctrl-]")
	// ErrJobEnded means that a visit was ended with its job. It comes with the visit's exit status.
	ErrJobEnded = errors.New("the job has ended, and with it what ran inside")
)

// Enter runs a command in a running job's directory and environment, on this process's stdin, and returns its exit status.
func (c *Client) Enter(ctx context.Context, ref job.Ref, v Visit) (status int, err error) {
	detail, err := Ask(ctx, c, clientapi.Show, ref)
	switch {
	case err != nil:
		return 0, err
	case detail.Tasks != nil:
		return 0, wire.Invalid.Errorf("job %s is an array; name a running task, as in %[1]s_1", ref)
	case detail.State.Ended():
		return 0, fmt.Errorf("job %s %s; `hecate get %[1]s` fetches what it wrote", ref, detail.State.Past())
	case detail.State != job.Running:
		return 0, fmt.Errorf("job %s has not started: %s", ref, detail.Reason)
	}
	_, stop := c.forwardMeanwhile(ctx, detail.Job, v.Ports)
	defer stop()

	guest := v.guest()
	d := c.dialer(ref, channel.Request{Guest: &guest}, c.notify)
	link, err := d.dial(ctx)
	if err != nil {
		return 0, err
	}
	ctx, leave := context.WithCancelCause(ctx)
	source, input := io.Pipe()
	output, sink := io.Pipe()
	if guest.Term == "" {
		go sendInput(input)
	} else {
		d.notify, v.Stdout = rawNotice, os.Stdout
		release, err := takeKeyboard(func(keys agentapi.Keys) {
			if bytes.Equal(keys.Data, []byte{detachKey}) {
				leave(ErrLeft)
			}
			_ = wire.Write(input, channel.GuestInput{Data: keys.Data, Size: channel.Size{Rows: keys.Rows, Columns: keys.Columns}})
		})
		if err == nil {
			defer release()
		}
	}
	var carrying sync.WaitGroup
	carrying.Go(func() {
		err := d.carry(ctx, channel.New(source, sink, func() {}), link)
		_, _ = sink.CloseWithError(cmp.Or(context.Cause(ctx), err)), source.Close()
	})
	defer carrying.Wait()
	defer leave(nil)
	return v.show(output)
}

func (v Visit) guest() (g channel.Guest) {
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stdout.Fd())) {
		size := terminalSize()
		g.Term, g.Rows, g.Columns = cmp.Or(os.Getenv("TERM"), "dumb"), size.Rows, size.Columns
	}
	switch g.Argv = v.Argv; {
	case len(v.Argv) == 0 && g.Term == "":
		g.Argv = []string{"sh"} // it reads its commands from stdin
	case len(v.Argv) == 0:
		g.Argv = []string{"sh", "-c", job.ShellLine(false)}
	case len(v.Argv) == 1:
		g.Argv = []string{"sh", "-c", v.Argv[0]}
	default: // sh reports a missing program, with the usual status
		g.Argv = append([]string{"sh", "-c", `exec "$@"`, "sh"}, v.Argv...)
	}
	return g
}

// sendInput passes stdin on. A terminal is not read, since the next stage of a pipeline, such as less, may need the keys.
func sendInput(to io.Writer) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		_, _ = io.Copy(wire.Writer(func(data []byte) error { return wire.Write(to, channel.GuestInput{Data: data}) }), os.Stdin)
	}
	_ = wire.Write(to, channel.GuestInput{End: true})
}

// show writes out a guest's output, and returns its exit status.
func (v Visit) show(from io.Reader) (status int, err error) {
	for {
		output, err := wire.Read[channel.GuestOutput](from)
		switch {
		case err != nil:
		case output.WithJob:
			return *output.Exit, ErrJobEnded
		case output.Exit != nil:
			return *output.Exit, nil
		case output.Stderr:
			_, err = v.Stderr.Write(output.Data)
		default:
			_, err = v.Stdout.Write(output.Data)
		}
		if err != nil {
			return 0, err
		}
	}
}
