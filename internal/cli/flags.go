package cli

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// withJSON gives a command the --json flag.
func (a *app) withJSON(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&a.json, "json", false, "print JSON")
	return cmd
}

// flagValueError rejects a flag's value with a message that already names the flag. flagError shows that message
// alone, without the wording that pflag puts around it.
type flagValueError struct{ error }

// parsedFlag adds a flag whose value is converted by parse and stored in target.
func parsedFlag[T any](cmd *cobra.Command, target *T, name, help string, parse func(string) (T, error)) {
	cmd.Flags().Func(name, help, func(value string) error {
		parsed, err := parse(value)
		if err != nil {
			return flagValueError{fmt.Errorf("--%s: %w", name, err)}
		}
		*target = parsed
		return nil
	})
}

func durationFlag(cmd *cobra.Command, target *time.Duration, name, help string) {
	parsedFlag(cmd, target, name, help, units.ParseDuration)
}

// flagError rewords an error from parsing the flags, and marks it as a usage error.
func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[flagValueError](err); ok {
		return wire.Invalid.Wrap(invalid)
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		typed := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName())
		if name, ok := text.Nearest(typed, names); ok {
			return wire.Invalid.Errorf("%v; did you mean --%s?", err, name)
		}
	}
	return wire.Invalid.Errorf("%v; see `%s --help`", err, cmd.CommandPath())
}
