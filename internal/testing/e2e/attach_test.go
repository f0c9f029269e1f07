//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// The job never reads its terminal, so a large paste fills every buffer between it and the user.
func TestAttachEndsDespiteAnUnreadPaste(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Write("paste", strings.Repeat("y", 1<<20))

	// attachAndPaste runs a command that attaches, and pastes. The command's exit code goes to ~/left.
	attachAndPaste := func(command string) *testnet.Terminal {
		term := desk.Terminal(80, 24)
		term.Keys(command+"; echo left with $? >left; exec cat >/dev/null", "Enter")
		term.Await(`^deaf(?s:.*)Ctrl-\]`)
		term.Paste("paste")
		return term
	}

	// The user can still detach.
	term := attachAndPaste(`hecate run --attach 'stty raw -echo; echo deaf; ` + gate + `'`)
	testutil.Await(t, "Ctrl-] to detach", func() (string, bool) {
		term.Keys("C-]") // repeated, because tmux treats a key that arrives during the paste as pasted text
		left := desk.Try("cat left").Stdout
		return left, left == "left with 0\n"
	})
	desk.Run("rm left")

	// Attaching also ends when the job does.
	attachAndPaste("hecate attach 1")
	openGate(peer)
	desk.Await("cat left", "left with 0")
	desk.Run("hecate wait 1")
}
