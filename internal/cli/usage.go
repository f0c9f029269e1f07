package cli

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// showSwitchesPlainly makes the help print --json, where pflag would print --json[=true|false].
func showSwitchesPlainly(root *cobra.Command) {
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) {
			if flag.Value.Type() == "bool" {
				flag.Value, flag.DefValue = plainSwitch{flag.Value}, ""
			}
		})
		return usage(cmd)
	})
}

// plainSwitch hides the method by which pflag recognises a boolean value.
type plainSwitch struct{ pflag.Value }
