package client

import (
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/muesli/cancelreader"
	"golang.org/x/term"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
)

// detachKey is Ctrl-].
const detachKey = 0x1d

// resetModes restores the terminal when the connection breaks before the program there can do so. It resets the scroll
// region, the alternate screen, mouse, focus and paste reporting, the keypad, the cursor and the colours.
const resetModes = "\x1b7\x1b[r\x1b8\x1b[?1049l\x1b[?1000l\x1b[?1002l\x1b[?1006l" +
	"\x1b[?1004l\x1b[?2004l\x1b[?1l\x1b>\x1b[?25h\x1b[0m"

func terminalSize() agentapi.Keys {
	columns, rows, err := term.GetSize(int(os.Stdin.Fd()))
	if err != nil || rows == 0 {
		return agentapi.Keys{Rows: 24, Columns: 80}
	}
	return agentapi.Keys{Rows: uint16(rows), Columns: uint16(columns)}
}

// rawNotice prints a line on a terminal that is in raw mode.
func rawNotice(message string) { fmt.Fprintf(os.Stderr, "\r\nhecate: %s\r\n", text.Clean(message)) }

// takeKeyboard puts the terminal in raw mode, and passes key presses and changes of size to handle, one at a time.
// release waits for handle to return. After that nothing more is read from stdin, so the next reader loses no key.
func takeKeyboard(handle func(agentapi.Keys)) (release func(), err error) {
	saved, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return nil, err
	}
	restore := func() { _ = term.Restore(int(os.Stdin.Fd()), saved) }
	keyboard, err := cancelreader.NewReader(os.Stdin)
	if err != nil {
		restore()
		return nil, err
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	var readers sync.WaitGroup
	var handling sync.Mutex
	pass := func(keys agentapi.Keys) {
		handling.Lock()
		defer handling.Unlock()
		handle(keys)
	}
	readers.Go(func() {
		for range resized {
			pass(terminalSize())
		}
	})
	readers.Go(func() {
		for block := make([]byte, 4096); ; {
			n, err := keyboard.Read(block)
			if err != nil {
				return
			}
			pass(agentapi.Keys{Data: block[:n]})
		}
	})
	return func() {
		signal.Stop(resized)
		close(resized)
		keyboard.Cancel()
		readers.Wait()
		_ = keyboard.Close()
		restore()
	}, nil
}
