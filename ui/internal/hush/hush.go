// Package hush keeps the console's libraries from slowing the start of every command.
// bubbletea asks the terminal for its background, unless TERM is "dumb": that costs a round
// trip over SSH, and five seconds on a terminal that does not answer. bubbles searches PATH
// for clipboard programs, which a terminal's own paste makes needless.
//
// This package must import nothing but os: that is what has it initialised first.
package hush

import "os"

var undo = []func(){set("TERM", "dumb"), set("PATH", "")}

func set(name, value string) (undo func()) {
	was, wasSet := os.LookupEnv(name)
	_ = os.Setenv(name, value)
	if wasSet {
		return func() { _ = os.Setenv(name, was) }
	}
	return func() { _ = os.Unsetenv(name) }
}

// Restore puts the environment back. Call it from the init of a package that imports both libraries.
func Restore() {
	for _, f := range undo {
		f()
	}
}
