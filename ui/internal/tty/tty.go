// Package tty draws each frame on the terminal as soon as it changes. It replaces bubbletea's renderer, which polls
// for frames on a timer, and so either delays the response to each key or keeps an idle console busy.
package tty

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Terminal controls this process's terminal. It is not safe for concurrent use.
type Terminal struct {
	// Width and Height are the size that Enter or Reset last read.
	Width, Height int

	saved *term.State // the mode to restore; nil outside Enter and Leave
	mouse bool
	shown []string // the lines of the last frame
}

// Enter switches to raw mode and the alternate screen.
func (t *Terminal) Enter() error {
	saved, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return err
	}
	t.saved = saved
	write(ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.SetModeBracketedPaste)
	t.SetMouse(t.mouse)
	t.Reset()
	return nil
}

// Leave undoes Enter. It is safe to call more than once.
func (t *Terminal) Leave() {
	if t.saved == nil {
		return
	}
	// Clear the screen first, in case the terminal has no alternate screen.
	write(mouseOff + ansi.ResetStyle + ansi.EraseEntireScreen + ansi.CursorHomePosition +
		ansi.ResetModeBracketedPaste + ansi.ShowCursor + ansi.ResetModeAltScreenSaveCursor)
	_ = term.Restore(int(os.Stdin.Fd()), t.saved) // fails only after a hang-up
	t.saved = nil
}

// The terminal reports buttons and the wheel, but no movement, which would cost bandwidth.
const (
	mouseOn  = ansi.SetModeMouseNormal + ansi.SetModeMouseExtSgr
	mouseOff = ansi.ResetModeMouseNormal + ansi.ResetModeMouseExtSgr
)

// SetMouse turns the terminal's reports of the mouse on or off. It may be called before Enter.
func (t *Terminal) SetMouse(on bool) {
	switch t.mouse = on; {
	case t.saved == nil:
	case on:
		write(mouseOn)
	default:
		write(mouseOff)
	}
}

// Mouse reports whether the mouse is on.
func (t *Terminal) Mouse() bool { return t.mouse }

// Reset reads the size again, and makes the next Paint redraw every line.
func (t *Terminal) Reset() {
	t.Width, t.Height, _ = term.GetSize(int(os.Stdout.Fd()))
	t.shown = nil
}

// Gone reports whether the terminal has hung up.
func (*Terminal) Gone() bool { return !term.IsTerminal(int(os.Stdin.Fd())) }

// Paint sends the lines that differ from the last frame's.
func (t *Terminal) Paint(frame string) {
	if t.saved == nil {
		return
	}
	var out strings.Builder
	lines := strings.Split(frame, "\n")
	if len(lines) != len(t.shown) {
		t.shown = make([]string, len(lines))
		out.WriteString(ansi.EraseEntireScreen)
	}
	for i, line := range lines {
		line = strings.TrimRight(line, " ")
		if line == t.shown[i] {
			continue
		}
		out.WriteString(ansi.CursorPosition(1, i+1) + line)
		t.shown[i] = line
		// After a line of full width the cursor is still on its last character, which erasing would remove.
		if ansi.StringWidth(line) < t.Width || t.Width == 0 {
			out.WriteString(ansi.EraseLineRight)
		}
	}
	if out.Len() > 0 {
		write(out.String())
	}
}

// write ignores errors, because Gone detects a hang-up.
func write(s string) { _, _ = os.Stdout.WriteString(s) }
