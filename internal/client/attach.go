package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// resetModes undoes what tmux would have, had its connection not been cut: the
// alternate screen, mouse and paste reporting, a hidden cursor, a scroll region.
const resetModes = "\x1b[r\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?1l\x1b>\x1b[?25h\x1b[0m"

// Attach hands this process's terminal to a job's tmux session, until the user
// detaches or the job ends.
func (c *Client) Attach(ctx context.Context, ref job.Ref) error {
	first := terminalSize()
	first.Key.Ref, first.Term = ref, os.Getenv("TERM")
	session, err := c.Session(ctx)
	if err != nil {
		return err
	}
	call, err := clientapi.Attach.Open(ctx, session, first)
	if err != nil {
		return err
	}
	defer call.Close()
	screen, err := call.Recv() // a refusal comes before the terminal is touched
	if errors.Is(err, io.EOF) {
		return nil
	} else if err != nil {
		return err
	}
	saved, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return wire.Invalid.Errorf("attaching needs a terminal; `hecate logs -f %s` follows the output", ref)
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), saved) }()
	stop, err := sendKeys(call)
	if err != nil {
		return err
	}
	defer stop()
	draw := func(screen []byte) error {
		_, err := os.Stdout.Write(screen)
		return err
	}
	if err = cmp.Or(draw(screen), call.Each(draw)); err != nil {
		_ = draw([]byte(resetModes))
	}
	return err
}

func terminalSize() agentapi.Keys {
	columns, rows, err := term.GetSize(int(os.Stdin.Fd()))
	if err != nil || rows == 0 {
		return agentapi.Keys{Rows: 24, Columns: 80}
	}
	return agentapi.Keys{Rows: uint16(rows), Columns: uint16(columns)}
}

// sendKeys passes on keys and resizes. Once stop has returned, no key is taken from whoever reads next.
func sendKeys(call *wire.Call[agentapi.Keys, []byte]) (stop func(), err error) {
	keyboard, err := cancelreader.NewReader(os.Stdin)
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	var senders sync.WaitGroup
	var turn sync.Mutex
	send := func(keys agentapi.Keys) {
		turn.Lock()
		defer turn.Unlock()
		_ = call.Send(keys) // the receiving side reports a broken call
	}
	senders.Go(func() {
		for range resized {
			send(terminalSize())
		}
	})
	senders.Go(func() {
		for block := make([]byte, 4096); ; {
			n, err := keyboard.Read(block)
			if err != nil {
				return
			}
			send(agentapi.Keys{Data: block[:n]})
		}
	})
	return func() {
		signal.Stop(resized)
		close(resized)
		keyboard.Cancel()
		call.Close()
		senders.Wait()
		_ = keyboard.Close()
	}, nil
}
