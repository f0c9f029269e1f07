//go:build linux

package testnet

import (
	"fmt"

	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/testing/testutil"
)

// Terminal is an interactive shell on a host, in a private tmux server.
type Terminal struct {
	host *Host
	tmux string // the command that reaches the terminal's server
}

// Terminal opens a terminal of this size, and waits for its prompt.
func (h *Host) Terminal(columns, rows int) *Terminal {
	h.lan.t.Helper()
	tmux := testutil.NeedProgram(h.lan.t, "tmux") + " -u -S /tmp/terminal-" + statedir.NewID()
	h.Run(fmt.Sprintf("%s -f /dev/null new-session -d -x %d -y %d env PS1='$ ' sh -i", tmux, columns, rows))
	term := &Terminal{host: h, tmux: tmux}
	term.Await(`^\$`)
	return term
}

// Keys presses keys by their names in tmux. An argument that is not the name of a key is typed as text.
func (t *Terminal) Keys(keys ...string) {
	t.host.lan.t.Helper()
	line := t.tmux + " send-keys --"
	for _, key := range keys {
		line += " " + text.Quote(key)
	}
	t.host.Run(line)
}

// Paste pastes the content of a file on the host.
func (t *Terminal) Paste(path string) {
	t.host.lan.t.Helper()
	t.host.Run(t.tmux + " load-buffer " + text.Quote(path) + ` \; paste-buffer`)
}

// Await returns the screen once it matches a regular expression.
func (t *Terminal) Await(pattern string) string {
	t.host.lan.t.Helper()
	return t.host.Await(t.tmux+" capture-pane -p", pattern)
}

// Styled returns the screen with the escape sequences for its colours.
func (t *Terminal) Styled() string { return t.host.Run(t.tmux + " capture-pane -e -N -p") }

// Resize gives the terminal another size.
func (t *Terminal) Resize(columns, rows int) {
	t.host.Run(fmt.Sprintf("%s resize-window -x %d -y %d", t.tmux, columns, rows))
}

// HangUp closes the terminal, as a dropped SSH session does.
func (t *Terminal) HangUp() { t.host.Run(t.tmux + " kill-server") }
