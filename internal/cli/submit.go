package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/internal/slurm/sbatch"
	"hecate/route"
)

// jobFlags collects the flags that describe a job, in the order given.
type jobFlags struct {
	jobType  string
	settings []route.Setting
	// clearable lets an empty value through, which takes an earlier flag back.
	clearable  bool
	directives []sbatch.Directive
	command    *cobra.Command
}

// directiveFlags are the options of sbatch that have no flag of hecate's, and that may be given for a script.
var directiveFlags = map[string]string{
	"job-name": "J", "cpus-per-task": "c", "ntasks": "n", "output": "o", "error": "e", "chdir": "D", "dependency": "d",
	"partition": "p", "constraint": "C", "nodelist": "w", "gres": "", "export": "", "mem-per-cpu": "", "qos": "",
}

// jobFlag is one of them, as pflag sees it.
type jobFlag struct {
	*jobFlags
	route.Option
}

func (jobFlag) String() string { return "" }
func (f jobFlag) Type() string { return cmp.Or(f.Value, "bool") }

func (f jobFlag) Set(value string) error {
	setting := route.Setting{Key: f.Key, Value: value}
	if _, err := (route.Options{}).With(setting); err != nil && (value != "" || !f.clearable) {
		return err
	}
	f.settings = append(f.settings, setting)
	return nil
}

func (f *jobFlags) attach(cmd *cobra.Command) *cobra.Command {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.SetInterspersed(f.clearable) // a command's own flags begin at its first word
	flags.StringVarP(&f.jobType, "type", "t", "", "the job's `TYPE` in the table")
	for _, option := range route.AllOptions() {
		if flag := flags.VarPF(jobFlag{f, option}, option.Key.Flag(), "", option.Help); option.Value == "" {
			flag.NoOptDefVal = "true"
		}
	}
	for name, short := range directiveFlags {
		flags.FuncP(name, short, "", func(value string) error {
			f.directives = append(f.directives, sbatch.Directive{Name: name, Value: value})
			return nil
		})
		flags.Lookup(name).Hidden = true
	}
	export := flags.Lookup("export")
	export.Hidden, export.Usage = false, "pass on this `LIST` of variables, as in A,B=1; ALL passes your whole environment"
	f.command = cmd
	return cmd
}

func (a *app) prepare(ctx context.Context, f *jobFlags, argv []string) (*client.Prepared, error) {
	return a.client.Prepare(ctx, client.Draft{
		Type: f.jobType, Flags: f.settings, Argv: argv, MayBeScript: f.command.ArgsLenAtDash() != 0, Directives: f.directives,
	})
}

// submit also passes on what there is to say of the job's script and files.
func (a *app) submit(ctx context.Context, f *jobFlags, argv []string) (clientapi.Receipt, error) {
	prepared, err := a.prepare(ctx, f, argv)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	receipt, err := prepared.Submit(ctx)
	printNotices(prepared.Notices)
	return receipt, err
}

func printNotices(notices []string) {
	for _, words := range notices {
		notice("%s", words)
	}
}

const commandHelp = "A command of one word is a line for sh. Several words are passed on untouched.\n" +
	"Without --, a first word that names a script is sent along, and its #SBATCH lines count."

func (a *app) submitCommand() *cobra.Command {
	var flags jobFlags
	cmd := a.command("submit [JOB FLAGS] SCRIPT [ARG...] | -- CMD...", "Queue a job, print its id, and return", 1, -1, func(ctx context.Context, argv []string) error {
		return a.printReceipt(a.submit(ctx, &flags, argv))
	})
	cmd.Flags().Bool("parsable", false, "accepted as sbatch does; only the id is ever printed")
	cmd.Long = cmd.Short + ".\n" + commandHelp
	return a.withJSON(flags.attach(cmd))
}

func (a *app) retryCommand() *cobra.Command {
	flags := jobFlags{clearable: true}
	cmd := a.command("retry [JOB FLAGS] ID", "Run a job that has ended again", 1, 1, func(ctx context.Context, args []string) error {
		ref, err := parseRef(args[0])
		if err != nil {
			return err
		}
		return a.printReceipt(client.Ask(ctx, a.client, clientapi.Retry, clientapi.Amendment{Ref: ref, Type: flags.jobType, Flags: flags.settings, Env: os.Environ()}))
	})
	cmd.Long = cmd.Short + ", under the same id.\nFlags correct its request; an empty one, as in --node '', takes the earlier one back."
	return a.withJSON(flags.attach(cmd))
}

func (a *app) printReceipt(receipt clientapi.Receipt, err error) error {
	if err != nil {
		return a.refusal(err)
	}
	printDecision(receipt.Decision)
	if a.json {
		err = printJSON(jsonout.Receipt{Job: jsonout.JobOf(receipt.Job), Action: receipt.Decision.Action, Line: receipt.Decision.Line()})
	} else {
		err = printLine(receipt.Job.Ref.String())
	}
	if err == nil && receipt.Decision.Action == route.Reject {
		return ExitRejected
	}
	return err
}

// refusal returns err, after giving a script the time to try again at.
func (a *app) refusal(err error) error {
	if e := wire.AsError(err); a.json && e.Kind == wire.TryLater {
		return errors.Join(err, printJSON(jsonout.Refusal{Error: e.Message, RetryAfter: e.RetryAfter.Seconds()}))
	}
	return err
}

func printDecision(d route.Decision) { fmt.Fprintln(os.Stderr, text.Clean(d.Line())) }

func (a *app) routeCommand() *cobra.Command {
	var flags jobFlags
	return a.withJSON(flags.attach(a.command("route [JOB FLAGS] [SCRIPT | -- CMD...]", "Show where a job would run, changing nothing", 0, -1,
		func(ctx context.Context, argv []string) error {
			prepared, err := a.prepare(ctx, &flags, argv)
			if err != nil {
				return err
			}
			printNotices(prepared.Notices)
			receipt, err := client.Ask(ctx, a.client, clientapi.Route, prepared.Submission)
			switch {
			case err != nil:
				return a.refusal(err)
			case a.json:
				err = printJSON(jsonout.DecisionOf(&receipt.Decision, receipt.Request))
			default:
				err = printLine(receipt.Decision.Line())
			}
			if err == nil && receipt.Decision.Action == route.Reject {
				return ExitRejected
			}
			return err
		})))
}

func parseRef(arg string) (job.Ref, error) {
	ref, err := job.ParseRef(arg)
	return ref, wire.Invalid.Wrap(err)
}

func parseRefs(args []string) (refs []job.Ref, err error) {
	for arg := range strings.SplitSeq(strings.Join(args, ","), ",") {
		ref, err := parseRef(arg)
		if err != nil {
			return nil, err
		}
		refs = append(refs, ref)
	}
	return refs, nil
}
