package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// jobFlags collects the flags that describe a job, in the order given.
type jobFlags struct {
	jobType    string
	settings   []route.Setting
	directives []sbatch.Directive
	// amending is set when the flags change an existing job. An empty value then clears an option, and flags may
	// follow the arguments.
	amending bool
	command  *cobra.Command
}

// directiveFlags maps the sbatch options that are accepted on the command line to their short names. hecate has no
// job options of these names.
var directiveFlags = map[string]string{
	"job-name": "J", "cpus-per-task": "c", "ntasks": "n", "output": "o", "error": "e", "chdir": "D", "dependency": "d",
	"partition": "p", "constraint": "C", "nodelist": "w", "gres": "", "export": "", "mem-per-cpu": "", "qos": "",
}

// optionValue is the pflag.Value of one job option.
type optionValue struct {
	flags  *jobFlags
	option route.Option
}

func (optionValue) String() string { return "" }
func (v optionValue) Type() string { return cmp.Or(v.option.Value, "bool") }

func (v optionValue) Set(value string) error {
	setting := route.Setting{Key: v.option.Key, Value: value}
	clears := v.flags.amending && value == ""
	if _, err := (route.Options{}).With(setting); err != nil && !clears {
		return flagValueError{err}
	}
	v.flags.settings = append(v.flags.settings, setting)
	return nil
}

// addTo adds the job flags to cmd.
func (f *jobFlags) addTo(cmd *cobra.Command) {
	f.command = cmd
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(f.amending) // otherwise everything from the first argument on is the job's command
	flags.StringVarP(&f.jobType, "type", "t", "", "the job's `TYPE` in the table")
	for _, option := range route.AllOptions() {
		flag := flags.VarPF(optionValue{f, option}, option.Key.Flag(), "", option.Help)
		if option.Value == "" {
			flag.NoOptDefVal = "true"
		}
	}
	for name, short := range directiveFlags {
		flags.FuncP(name, short, "", func(value string) error {
			f.directives = append(f.directives, sbatch.Directive{Name: name, Value: value})
			return nil
		})
		flags.Lookup(name).Hidden = name != "export"
	}
	flags.Lookup("export").Usage = "pass on this `LIST` of variables, as in A,B=1; ALL passes your whole environment"
}

// draft returns the job that the flags and the command argv describe.
func (f *jobFlags) draft(argv []string) client.Draft {
	return client.Draft{
		Type: f.jobType, Flags: f.settings, Argv: argv,
		MayBeScript: f.command.ArgsLenAtDash() != 0, Directives: f.directives,
	}
}

// amendment returns the change that the flags make to the job with this id.
func (f *jobFlags) amendment(id string) (clientapi.Amendment, error) {
	ref, err := parseRef(id)
	if err == nil && len(f.directives) > 0 {
		err = wire.Invalid.Errorf("--%s can be given only when a script is submitted", f.directives[0].Name)
	}
	return clientapi.Amendment{Ref: ref, Type: f.jobType, Flags: f.settings}, err
}
