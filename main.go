// Hecate is a job queue and terminal console for a swarm of different machines. It finds peers, measures them, routes
// jobs by a readable table, runs them over SSH or in tmux, and says why a job waits or was refused.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/cli"
	"hecate/internal/cli/slurmcli"
	"hecate/internal/gang"
	"hecate/internal/host/environ"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
)

func main() {
	environ.Launch()
	if name := filepath.Base(os.Args[0]); slices.Contains(slurm.Commands, name) {
		os.Exit(slurmcli.Run(name, os.Args[1:]))
	} else if name == gang.ShellName {
		os.Exit(remoteShell())
	}
	os.Exit(run())
}

// remoteShell is what mpirun calls in place of rsh.
func remoteShell() int {
	status, err := gang.Shell(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "hecate:", err)
		return 255
	}
	return status
}

// run executes the command line, prints any error, and returns the exit status.
func run() int {
	err := cli.Run(os.Args[1:])
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[cli.Exit](err); ok {
		return int(exit)
	}
	if errors.Is(err, context.Canceled) { // interrupted by a signal
		return int(cli.ExitCancelled)
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(os.Stderr, "hecate:", text.Clean(strings.TrimSuffix(line, "\n")))
	}
	switch wire.AsError(err).Kind {
	case wire.Invalid:
		return 2
	case wire.Rejected:
		return int(cli.ExitRejected)
	case wire.TryLater, wire.Away:
		return int(cli.ExitTryLater)
	default:
		return 1
	}
}
