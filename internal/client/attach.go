package client

import (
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

// resetModes restores the terminal when the connection breaks before tmux can do so. It resets the scroll region,
// the alternate screen, mouse, focus and paste reporting, the keypad, the cursor and the colours.
const resetModes = "\x1b[r\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1006l" +
	"\x1b[?1004l\x1b[?2004l\x1b[?1l\x1b>\x1b[?25h\x1b[0m"

// Attach connects this process's terminal to a job's tmux session, until the user detaches or the job ends.
func (c *Client) Attach(ctx context.Context, ref job.Ref) error {
	first := terminalSize()
	first.Key.Ref = ref
	first.Term = os.Getenv("TERM")
	session, err := c.Session(ctx)
	if err != nil {
		return err
	}
	call, err := clientapi.Attach.Open(ctx, session, first)
	if err != nil {
		return err
	}
	defer call.Close()
	screen, err := call.Recv() // wait for a possible refusal before changing the terminal's mode
	if errors.Is(err, io.EOF) {
		return nil
	}
	if err != nil {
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
	err = draw(screen)
	if err == nil {
		err = call.Each(draw)
	}
	if err != nil {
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

// sendKeys forwards key presses and window size changes. After stop returns, it reads nothing more from stdin, so
// the next reader loses no key.
func sendKeys(call *wire.Call[agentapi.Keys, []byte]) (stop func(), err error) {
	keyboard, err := cancelreader.NewReader(os.Stdin)
	if err != nil {
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	var senders sync.WaitGroup
	var sending sync.Mutex
	send := func(keys agentapi.Keys) {
		sending.Lock()
		defer sending.Unlock()
		_ = call.Send(keys) // the receiving side reports a broken call
	}
	senders.Go(func() {
		for range resized {
			send(terminalSize())
		}
	})
	senders.Go(func() {
		block := make([]byte, 4096)
		for {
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
