package sbatch

import (
	"errors"
	"slices"
	"strings"
)

// stepSwitches are the options of srun that take no value and that sbatch lacks.
var stepSwitches = strings.Fields("-l --label -u --unbuffered -K --kill-on-bad-exit --pty --exact --overlap")

// Step parses the arguments of an srun inside a script. It returns the command and the value of --ntasks, or zero if
// that is not given. Other options are skipped, because they have no effect on a single node.
func Step(args []string) (command []string, copies int, err error) {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if args[0] == "--" {
			args = args[1:]
			break
		}
		d, hasValue, _ := parseOption(args[0])
		isSwitch := slices.Contains(switches, d.Name) || slices.Contains(stepSwitches, args[0])
		if !hasValue && !isSwitch && len(args) > 1 {
			args = args[1:]
			d.Value = args[0]
		}
		if d.Name == "ntasks" {
			copies, err = parseCount(d.Value)
		}
	}
	if len(args) == 0 {
		return nil, 0, errors.New("no command was given")
	}
	return args, copies, err
}
