package ui

import (
	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/submit"
)

// handleInput handles one read from the keyboard. On a slow link several characters arrive in one message. They are
// handled as separate keys until one of them opens a text field, which then receives the rest. A paste is never split.
func (c *console) handleInput(msg tea.KeyMsg) {
	if form, ok := c.top().(*submit.Form); ok && form.Submitting() && msg.Type != tea.KeyCtrlC {
		c.typeahead = append(c.typeahead, msg)
		return
	}
	for msg.Type == tea.KeyRunes && len(msg.Runes) > 1 && !msg.Paste && !c.top().Scope().Overlaps(keymap.Typing) {
		c.handleKey(tea.KeyMsg{Type: tea.KeyRunes, Runes: msg.Runes[:1], Alt: msg.Alt})
		msg.Runes = msg.Runes[1:]
		msg.Alt = false
	}
	c.handleKey(msg)
}

// handleKey runs a key's binding, or passes the key to a text field. Pasted text never triggers a binding.
func (c *console) handleKey(key tea.KeyMsg) {
	field, inField := c.top().(screen.TextReceiver)
	if key.Alt && key.Type == tea.KeyRunes && !inField { // Esc and a key that arrive together look like Alt and that key
		key.Alt = false
		c.handleKey(tea.KeyMsg{Type: tea.KeyEsc})
		c.handleKey(key)
		return
	}
	isText := key.Paste || inField && (key.Type == tea.KeyRunes || key.Type == tea.KeySpace)
	if b, bound := c.keys.Find(c.top().Scope(), key.String()); bound && !isText {
		c.runBinding(b)
	} else if inField {
		field.Type(key)
	}
}

func (c *console) runBinding(b keymap.Binding) {
	if reason := c.disabledReason(b); reason != "" {
		screen.Say(c, style.Strong, reason)
		return
	}
	b.Do()
}

// disabledReason returns the reason why a key cannot be used now, or "".
func (c *console) disabledReason(b keymap.Binding) string {
	switch {
	case b.Mutates && c.readOnly:
		return "this console is read-only"
	case b.Disabled != nil:
		return b.Disabled()
	}
	return ""
}

// afterSubmit selects a new job and replays the keys that were pressed during its submission. Those keys were meant for
// the new job, so they are dropped if no job was created.
func (c *console) afterSubmit(j clientapi.Job, created bool) {
	pending := c.typeahead
	c.typeahead = nil
	if !created {
		return
	}
	c.jobs.SelectSubmitted(j)
	c.swarm.FocusJobs()
	for _, msg := range pending {
		c.handleInput(msg)
	}
}

func (c *console) scroll(rows int) {
	if s, ok := c.top().(screen.Scroller); ok {
		s.Scroll(rows)
	}
}
