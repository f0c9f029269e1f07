package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"

	"hecate/internal/host/proc"
	"hecate/internal/protocol/clientapi"
)

// feeder deals with this process's standard input while a job runs.
type feeder struct {
	// feeds is set if the job gets the input.
	feeds bool
	// stop ends the feeding, and reports whether the job has got all of its input.
	stop func() (whole bool)
}

// feed sends the input to a job that has --stdin. For any other job it says once that input is waiting, and leaves it for
// the next command, as a `while read` loop needs.
func (a *app) feed(ctx, signalled context.Context, receipt clientapi.Receipt) feeder {
	if options := receipt.Request.Options; !options.Stdin {
		said := options.Each == "-"
		warn := func() (whole bool) {
			if !said && inputWaits() {
				said = true
				notice("ignoring the piped input; --stdin gives it to the job, and </dev/null silences this")
			}
			return false
		}
		warn()
		return feeder{stop: warn} // a slow producer may have written only by then
	}
	runtime.SetDefaultGOMAXPROCS() // reading the input blocks a thread
	proc.WidenPipe(os.Stdin, 1<<20)
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan bool, 1)
	go func() {
		whole, err := a.client.Feed(ctx, receipt.Job.Ref, uninterrupted{os.Stdin, ctx, signalled})
		if err != nil {
			notice("cannot send the input: %v", err)
			a.abandon(ctx, receipt.Job.Ref)
		}
		result <- whole
	}()
	return feeder{feeds: true, stop: func() bool {
		cancel()
		return <-result
	}}
}

// uninterrupted is an input that does not end after a signal. That has probably killed its producer too, so the job must
// not take what it has got for the whole.
type uninterrupted struct {
	io.Reader
	ctx, signalled context.Context
}

func (u uninterrupted) Read(p []byte) (int, error) {
	n, err := u.Reader.Read(p)
	if errors.Is(err, io.EOF) && u.signalled.Err() != nil {
		<-u.ctx.Done()
		return n, u.ctx.Err()
	}
	return n, err
}

// inputWaits reports whether stdin is a pipe or a file with unread bytes. It reads none.
func inputWaits() bool {
	info, err := os.Stdin.Stat()
	if err != nil {
		return false
	}
	if info.Mode().IsRegular() {
		offset, err := os.Stdin.Seek(0, io.SeekCurrent)
		return err == nil && offset < info.Size()
	}
	return info.Mode()&fs.ModeNamedPipe != 0 && proc.Unread(os.Stdin) > 0
}
