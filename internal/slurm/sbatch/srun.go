package sbatch

import (
	"errors"
	"slices"
	"strings"
)

// stepSwitches are the options of srun that take no value and that sbatch lacks.
var stepSwitches = strings.Fields("-l --label -u --unbuffered -K --kill-on-bad-exit --pty --exact --overlap")

// Step reads the arguments of an srun inside a script. It returns the command, and
// how many copies were asked for, or zero. Other options mean nothing on one node.
func Step(args []string) (command []string, copies int, err error) {
	for ; len(args) > 0 && strings.HasPrefix(args[0], "-"); args = args[1:] {
		if args[0] == "--" {
			args = args[1:]
			break
		}
		d, hasValue, _ := option(args[0])
		if !hasValue && !slices.Contains(switches, d.Name) && !slices.Contains(stepSwitches, args[0]) && len(args) > 1 {
			args, d.Value = args[1:], args[1]
		}
		if d.Name == "ntasks" {
			copies, err = count(d.Value)
		}
	}
	if len(args) == 0 {
		return nil, 0, errors.New("no command was given")
	}
	return args, copies, err
}
