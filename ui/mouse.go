package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// wheelRows is how far one step of the wheel scrolls a page. In a list it moves the selection by one row.
const wheelRows = 3

// button is a part of the header or the footer that can be clicked.
type button struct {
	y, from, until int
	press          func()
}

// hitMap records where the last frame put things.
type hitMap struct {
	buttons []button
	// topFrom and topUntil are the lines of the top screen.
	topFrom, topUntil int
}

// addButton records label, which follows before on line y.
func (h *hitMap) addButton(y int, before, label string, press func()) {
	from := draw.Width(before)
	h.buttons = append(h.buttons, button{y, from, from + draw.Width(label), press})
}

// handleMouse selects with a click, and takes a click on what is selected for enter.
func (c *console) handleMouse(m tea.MouseMsg) {
	if m.Action != tea.MouseActionPress {
		return
	}
	y := m.Y - c.hits.topFrom
	switch m.Button {
	case tea.MouseButtonWheelUp:
		c.wheel(y, -1)
	case tea.MouseButtonWheelDown:
		c.wheel(y, +1)
	case tea.MouseButtonLeft:
		for _, b := range c.hits.buttons {
			if m.Y == b.y && m.X >= b.from && m.X < b.until {
				b.press()
				return
			}
		}
		if s, ok := c.top().(screen.Clicker); ok && y >= 0 && m.Y < c.hits.topUntil && s.Click(m.X, y) {
			c.handleKey(tea.KeyMsg{Type: tea.KeyEnter})
		}
	default:
	}
}

func (c *console) wheel(y, direction int) {
	if c.top() == screen.Screen(c.swarm) {
		c.swarm.FocusAt(y)
	}
	if _, isList := c.top().(screen.Clicker); !isList {
		direction *= wheelRows
	}
	c.scroll(direction)
}

func (c *console) toggleMouse() {
	c.terminal.SetMouse(!c.terminal.Mouse())
	if c.terminal.Mouse() {
		screen.Say(c, style.Plain, "the mouse is on; most terminals select text while Shift is held")
	} else {
		screen.Say(c, style.Plain, "the mouse is off, and is the terminal's again")
	}
}
