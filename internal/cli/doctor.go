package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"hecate/internal/cli/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	cmd := a.withJSON(a.command("doctor", "Check ssh, keys, tmux, multicast, the table, the state directory and each node", 0, 0, nil))
	cmd.Long = cmd.Short + ".\nEach failure comes with a cure. It exits 1 if something that is needed does not work."
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { // it must work without a state directory
		results := doctor.Examine(cmd.Context(), a.config)
		err := a.printResults(results)
		if err == nil && slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Outcome == doctor.Failed }) {
			return Exit(1)
		}
		return err
	}
	return cmd
}

func (a *app) printResults(results []doctor.Result) error {
	if a.json {
		return printJSON(results)
	}
	var rows [][]string
	for _, r := range results {
		if rows = append(rows, []string{string(r.Outcome), r.Check, r.Detail}); r.Cure != nil {
			rows = append(rows, []string{"", "", "cure: " + *r.Cure})
		}
	}
	return printTable(rows)
}
