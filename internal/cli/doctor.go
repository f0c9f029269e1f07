package cli

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"hecate/internal/cli/doctor"
)

func (a machineCommands) doctorCommand() *cobra.Command {
	const short = "Check ssh, keys, tmux, multicast, the table, the state directory and each node"
	cmd := statelessCommand("doctor", short, 0, 0, a.doctor)
	addHelp(cmd, "Each failure comes with a fix. It exits with 1 if something that hecate needs does not work.")
	return a.withJSON(cmd)
}

func (a machineCommands) doctor(ctx context.Context, _ []string) error {
	results := doctor.Examine(ctx, a.config)
	if err := a.printDoctorResults(results); err != nil {
		return err
	}
	if slices.ContainsFunc(results, func(r doctor.Result) bool { return r.Outcome == doctor.Failed }) {
		return Exit(1)
	}
	return nil
}

func (a machineCommands) printDoctorResults(results []doctor.Result) error {
	if a.json {
		return printJSON(results)
	}
	var rows [][]string
	for _, r := range results {
		rows = append(rows, []string{string(r.Outcome), r.Check, r.Detail})
		if r.Fix != nil {
			rows = append(rows, []string{"", "", "cure: " + *r.Fix})
		}
	}
	return printTable(rows)
}
