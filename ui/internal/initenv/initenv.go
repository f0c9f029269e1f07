// Package initenv overrides TERM and PATH while the console's libraries initialise, because their init functions
// would otherwise slow the start of every hecate command:
//
//   - bubbletea asks the terminal for its background colour unless TERM is "dumb". That costs a round trip over
//     SSH, and five seconds on a terminal that does not answer.
//   - bubbles searches PATH for clipboard programs. The console does not use them: the terminal does the pasting.
//
// This package must import only os. Go initialises a package as soon as its imports are ready, so that is what puts
// this package ahead of both libraries.
package initenv

import "os"

var undo = []func(){set("TERM", "dumb"), set("PATH", "")}

func set(name, value string) (undo func()) {
	old, wasSet := os.LookupEnv(name)
	_ = os.Setenv(name, value)
	if wasSet {
		return func() { _ = os.Setenv(name, old) }
	}
	return func() { _ = os.Unsetenv(name) }
}

// Restore puts TERM and PATH back. Call it from the init function of a package that depends on both libraries.
func Restore() {
	for _, f := range undo {
		f()
	}
}
