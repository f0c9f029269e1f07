package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/jsonout"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

func (a onCallCommands) silenceCommand() *cobra.Command {
	var length time.Duration
	var ack, lift bool
	cmd := a.command("silence [--for TIME | --ack | --lift] [CODE | NODE | all]...",
		"Silence findings for a time, or list the silences", 0, unlimited,
		func(ctx context.Context, args []string) error {
			request := clientapi.SilenceRequest{Action: clientapi.Mute, For: cmp.Or(length, time.Hour)}
			switch {
			case ack && lift || (ack || lift) && length > 0:
				return wire.Invalid.Errorf("--for, --ack and --lift exclude each other")
			case len(args) == 0 && (ack || lift || length > 0):
				return wire.Invalid.Errorf("say which findings: a code, a node, both, or all")
			case len(args) == 0:
				return a.listSilences(ctx)
			case ack:
				request.Action = clientapi.Acknowledge
			case lift:
				request.Action = clientapi.Lift
			}
			return a.silence(ctx, request, args)
		})
	addHelp(cmd,
		"A silenced finding stays in the timeline, and is left out of the counts, the exit status and notifications.",
		"`hecate silence disk-full gpu1 --for 8h` silences one code on one node.")
	durationFlag(cmd, &length, "for", "silence them for this `TIME` (default 1h)")
	cmd.Flags().BoolVar(&ack, "ack", false, "only mark them as known, until they clear or get worse")
	cmd.Flags().BoolVar(&lift, "lift", false, "end their silence or their acknowledgement")
	return a.withJSON(cmd)
}

// silence sends request for the codes and nodes in args. A word that is not a code is taken as a node.
func (a onCallCommands) silence(ctx context.Context, request clientapi.SilenceRequest, args []string) error {
	words, err := expandNodes(args)
	if err != nil {
		return err
	}
	for _, word := range words {
		if code := checks.Code(strings.ToLower(word)); checks.Find(code) != nil {
			request.Codes = append(request.Codes, code)
		} else if code != "all" {
			request.Nodes = append(request.Nodes, word)
		}
	}
	affected, err := client.Ask(ctx, a.client, clientapi.Silence, request)
	if err != nil {
		return suggestCode(err)
	}
	count := text.Count(len(affected), "open finding")
	switch request.Action {
	case clientapi.Mute:
		notice("silenced %s for %s, which covers %s", request.Selector, units.Duration(request.For), count)
	case clientapi.Acknowledge:
		notice("acknowledged %s", count)
	case clientapi.Lift:
		notice("lifted; that brings back %s", count)
	}
	warnOfSharedFindings(request, affected)
	if a.json {
		return printJSON(jsonout.Map(affected, jsonout.FindingOf))
	}
	return nil
}

// warnOfSharedFindings says how a request affects other nodes that share a finding with a node that it names.
func warnOfSharedFindings(request clientapi.SilenceRequest, affected []findings.Finding) {
	for _, f := range affected {
		others := slices.DeleteFunc(slices.Clone(f.Nodes), func(node string) bool {
			return slices.ContainsFunc(request.Nodes, func(named string) bool { return strings.EqualFold(named, node) })
		})
		switch {
		case len(request.Nodes) == 0 || len(f.Nodes) < 2 || len(others) == 0:
		case request.Action == clientapi.Mute:
			notice("%s is shared with %s, which this does not silence", f.Code, text.Ranges(others))
		case request.Action == clientapi.Acknowledge:
			notice("%s is one finding, so that holds for %s too", f.Code, text.Ranges(others))
		}
	}
}

// suggestCode replaces the error for an unknown node if the name looks like a mistyped code.
func suggestCode(err error) error {
	word := wire.AsError(err).UnknownNode
	if code, near := text.Nearest(word, text.Strings(checks.Codes())); near && word != "" {
		return wire.Invalid.Errorf("%q is neither a node nor a code; did you mean %q?", word, code)
	}
	return err
}

func (a onCallCommands) listSilences(ctx context.Context) error {
	report, err := client.Ask(ctx, a.client, clientapi.Triage, clientapi.TriageRequest{})
	switch {
	case err != nil:
		return err
	case a.json:
		return printJSON(jsonout.Map(report.Silences, jsonout.SilenceOf))
	case len(report.Silences) == 0:
		notice("nothing is silenced")
		return nil
	}
	rows := [][]string{{"UNTIL", "SILENCED"}}
	for _, s := range report.Silences {
		rows = append(rows, []string{describe.Clock(s.Until, a.client.Now()), s.String()})
	}
	return printTable(rows)
}
