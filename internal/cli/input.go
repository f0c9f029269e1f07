package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"

	"hecate/internal/host/proc"
	"hecate/internal/protocol/clientapi"
)

// feeder deals with this process's standard input while a job runs.
type feeder struct {
	// feeds is set if the job gets the input.
	feeds bool
	// stop ends the feeding, and reports whether the job has got all of its input.
	stop func() (whole bool, err error)
}

// feed sends the input to a job that has --stdin. For any other job it says once that input is waiting, and leaves it for
// the next command, as a `while read` loop needs.
func (a runCommands) feed(ctx, signalled context.Context, receipt clientapi.Receipt) feeder {
	if options := receipt.Request.Options; !options.Stdin {
		said := options.Each == "-"
		warn := func() {
			if !said && inputWaits() {
				said = true
				notice("ignoring the piped input; --stdin gives it to the job, and </dev/null silences this")
			}
		}
		warn()
		return feeder{stop: func() (bool, error) {
			warn() // a slow producer may have written only by now
			return false, nil
		}}
	}
	runtime.SetDefaultGOMAXPROCS() // reading the input blocks a thread
	proc.WidenPipe(os.Stdin, 1<<20)
	ctx, cancel := context.WithCancel(ctx)
	var feeding sync.WaitGroup
	var whole bool
	var err error
	feeding.Go(func() {
		if whole, err = a.client.Feed(ctx, receipt.Job.Ref, uninterrupted{os.Stdin, ctx, signalled}); err != nil {
			err = fmt.Errorf("cannot send the input, so job %s was stopped: %w", receipt.Job.Ref, err)
			a.abandon(ctx, receipt.Job.Ref)
		}
	})
	return feeder{feeds: true, stop: func() (bool, error) {
		cancel()
		feeding.Wait()
		return whole, err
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
