package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"hecate/internal/api"
	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/text"
	"hecate/internal/wire"
	"hecate/route"
)

// jobFlags collects the flags that describe a job, in the order given.
type jobFlags struct {
	jobType  string
	settings []route.Setting
	// clearable lets an empty value through, which takes an earlier flag back.
	clearable bool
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
	return cmd
}

func (f *jobFlags) submission(argv []string) api.Submission {
	return client.Submission(f.jobType, f.settings, argv)
}

const commandHelp = "A command of one word is a line for sh. Several words are passed on untouched."

func (a *app) submitCommand() *cobra.Command {
	var flags jobFlags
	cmd := a.command("submit [JOB FLAGS] -- CMD...", "Queue a job, print its id, and return", 1, -1, func(ctx context.Context, argv []string) error {
		return a.printReceipt(client.Ask(ctx, a.client, api.Submit, flags.submission(argv)))
	})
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
		return a.printReceipt(client.Ask(ctx, a.client, api.Retry, api.Amendment{Ref: ref, Type: flags.jobType, Flags: flags.settings, Env: os.Environ()}))
	})
	cmd.Long = cmd.Short + ", under the same id.\nFlags correct its request; an empty one, as in --node '', takes the earlier one back."
	return a.withJSON(flags.attach(cmd))
}

func (a *app) printReceipt(receipt api.Receipt, err error) error {
	if err != nil {
		return a.refusal(err)
	}
	printDecision(receipt.Decision)
	if a.json {
		err = printJSON(receiptJSON{jobToJSON(receipt.Job), receipt.Decision.Action, receipt.Decision.Line()})
	} else {
		err = printLine(receipt.Job.Ref.String())
	}
	if err == nil && receipt.Job.State == job.Rejected {
		return ExitRejected
	}
	return err
}

// refusal returns err, after giving a script the time to try again at.
func (a *app) refusal(err error) error {
	if e := wire.AsError(err); a.json && e.Kind == wire.TryLater {
		return errors.Join(err, printJSON(refusalJSON{e.Message, e.RetryAfter.Seconds()}))
	}
	return err
}

func printDecision(d route.Decision) { fmt.Fprintln(os.Stderr, text.Clean(d.Line())) }

func (a *app) routeCommand() *cobra.Command {
	var flags jobFlags
	return a.withJSON(flags.attach(a.command("route [JOB FLAGS] [-- CMD...]", "Show where a job would run, changing nothing", 0, -1,
		func(ctx context.Context, argv []string) error {
			receipt, err := client.Ask(ctx, a.client, api.Route, flags.submission(argv))
			switch {
			case err != nil:
				return a.refusal(err)
			case a.json:
				err = printJSON(decisionToJSON(&receipt.Decision, receipt.Request))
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
