// Package hush keeps bubbletea from asking the terminal for its background when
// the program starts. That costs every command a round trip over SSH, and five
// seconds on a terminal that does not answer; it is skipped if TERM is "dumb".
//
// This package must import nothing but os: that is what has it initialised first.
package hush

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Restore puts TERM back. Call it from the init of a package that imports bubbletea.
func Restore() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
