package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
)

func (a queueCommands) slurmCommandsCommand() *cobra.Command {
	cmd := statelessCommand("slurm-commands DIR", "Put sbatch, squeue and Slurm's other commands for this queue in DIR", 1, 1,
		func(_ context.Context, args []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			if strings.Contains(program, "/go-build") {
				return wire.Invalid.Errorf("the commands are links to this program, which `go run` deletes; use `go install`")
			}
			dir, err := filepath.Abs(args[0])
			if err == nil {
				err = slurm.Link(dir, program, slurm.Commands)
			}
			if err == nil && !slices.Contains(filepath.SplitList(os.Getenv("PATH")), dir) {
				notice("made %s; to use them: export PATH=%s:$PATH", strings.Join(slurm.Commands, ", "), text.Quote(dir))
			}
			return err
		})
	addHelp(cmd, "They are links to this program. With DIR on the PATH, workflow engines take the swarm for a Slurm cluster.")
	return cmd
}
