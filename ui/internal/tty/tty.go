// Package tty puts frames on the terminal as soon as they change. bubbletea's own renderer
// looks for them on a timer, which either delays each key or keeps an idle console busy.
package tty

import (
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Terminal is this process's. It is not safe for concurrent use.
type Terminal struct {
	// Width and Height are as of the last Enter or Resized.
	Width, Height int

	cooked *term.State // nil while the terminal is not taken
	shown  []string
}

// Enter takes the terminal over.
func (t *Terminal) Enter() (err error) {
	if t.cooked, err = term.MakeRaw(int(os.Stdin.Fd())); err != nil {
		return err
	}
	write(ansi.SetModeAltScreenSaveCursor + ansi.HideCursor + ansi.SetModeBracketedPaste)
	t.Resized()
	return nil
}

// Leave puts it back as it was, if it is taken.
func (t *Terminal) Leave() {
	if t.cooked == nil {
		return
	}
	// The screen is cleared for a terminal that has no other to go back to.
	write(ansi.ResetStyle + ansi.EraseEntireScreen + ansi.CursorHomePosition + ansi.ResetModeBracketedPaste + ansi.ShowCursor + ansi.ResetModeAltScreenSaveCursor)
	_ = term.Restore(int(os.Stdin.Fd()), t.cooked) // it fails once the terminal has gone
	t.cooked = nil
}

// Resized reads the size again, and has the next frame drawn whole.
func (t *Terminal) Resized() {
	t.Width, t.Height, _ = term.GetSize(int(os.Stdout.Fd()))
	t.shown = nil
}

// Gone reports whether the terminal has hung up.
func (*Terminal) Gone() bool { return !term.IsTerminal(int(os.Stdin.Fd())) }

// Paint sends the lines that differ from the last frame's.
func (t *Terminal) Paint(frame string) {
	if t.cooked == nil {
		return
	}
	var out strings.Builder
	lines := strings.Split(frame, "\n")
	if len(lines) != len(t.shown) {
		t.shown = make([]string, len(lines))
		out.WriteString(ansi.EraseEntireScreen)
	}
	for i, line := range lines {
		if line = strings.TrimRight(line, " "); line == t.shown[i] {
			continue
		}
		out.WriteString(ansi.CursorPosition(1, i+1) + line)
		if t.shown[i] = line; ansi.StringWidth(line) < t.Width || t.Width == 0 { // at the margin, erasing would take the last character
			out.WriteString(ansi.EraseLineRight)
		}
	}
	if out.Len() > 0 {
		write(out.String())
	}
}

// write drops errors: a terminal that has gone is noticed by Gone.
func write(s string) { _, _ = os.Stdout.WriteString(s) }
