//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

func TestAPasteThatAJobDoesNotReadTrapsNobody(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Write("paste", strings.Repeat("y", 1<<20))
	pasteInto := func(command string) *testnet.Terminal {
		term := desk.Terminal(80, 24)
		term.Keys(command+"; echo left with $? >left; exec cat >/dev/null", "Enter")
		term.Await(`^deaf(?s:.*)Ctrl-\]`)
		term.Paste("paste")
		return term
	}

	term := pasteInto(`hecate run --attach 'stty raw -echo; echo deaf; ` + gate + `'`)
	testutil.Await(t, "Ctrl-] to detach", func() (string, bool) {
		term.Keys("C-]") // tmux takes one that arrives with the paste for a part of it
		left := desk.Try("cat left").Stdout
		return left, left == "left with 0\n"
	})
	desk.Run("rm left")

	pasteInto("hecate attach 1")
	open(peer)
	desk.Await("cat left", "left with 0")
	desk.Run("hecate wait 1")
}
