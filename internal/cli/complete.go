package cli

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"hecate/internal/client"
	"hecate/internal/health/checks"
	"hecate/internal/host/tablefile"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui"
)

// offers lists what could be typed. session is nil unless the coordinator runs: a tab key starts none, since that would dial every node.
type offers func(ctx context.Context, session *wire.Session, table *route.Table) []string

// completionPatience keeps a shell from hanging on a coordinator that is stuck.
const completionPatience = 2 * time.Second

func (a *app) completing(all ...offers) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (found []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		table, session := route.DefaultTable(), (*wire.Session)(nil)
		if c, err := client.New(a.config); err == nil {
			if own, err := tablefile.Load(c.Table); err == nil {
				table = own
			}
			if session, err = c.Coordinator().Dial(ctx); err == nil {
				defer session.Close()
			}
		}
		for _, offer := range all {
			found = append(found, offer(ctx, session, table)...)
		}
		found = slices.DeleteFunc(found, func(offer string) bool { return !strings.HasPrefix(offer, typed) })
		return found, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// addCompletion goes by a command's name and by those of its flags.
func (a *app) addCompletion(cmd *cobra.Command) {
	ended := func(j clientapi.Job) bool { return j.State.Ended() }
	running := func(j clientapi.Job) bool { return j.State == job.Running }
	anyJob, active := jobsThat(func(clientapi.Job) bool { return true }), jobsThat(func(j clientapi.Job) bool { return !ended(j) })
	members := nodesThat(func(n clientapi.Node) bool { return n.State != clientapi.Seen })
	var codes []string
	for _, c := range checks.All {
		codes = append(codes, string(c.Code))
	}
	if found, ok := map[string][]offers{
		"jobs": {anyJob}, "show": {anyJob}, "why": {anyJob}, "logs": {anyJob}, "get": {anyJob}, "wait": {active}, "cancel": {active},
		"retry": {jobsThat(ended)}, "attach": {jobsThat(running)}, "triage": {members, jobsThat(running)}, "silence": {members, words(codes)},
		"add": {nodesThat(func(n clientapi.Node) bool { return !n.State.Up() })}, "resume": {nodesThat(func(n clientapi.Node) bool { return n.Paused })},
		"remove": {members}, "login": {members}, "drain": {members}, "clean": {members}, "du": {members}, "exec": {members, words([]string{"all"})},
	}[cmd.Name()]; ok {
		cmd.ValidArgsFunction = a.completing(found...)
	}
	for flag, found := range map[string]offers{
		"type": types, "job": jobsThat(ended), "node": members, "prefer": members, "exclude": members, "after": anyJob, "after-any": anyJob, "after-fail": anyJob, "after-each": anyJob,
		"state": words(job.States), "view": words(ui.Views()), "executor": words([]route.Executor{route.SSH, route.Tmux, route.Slurm}),
		"workdir": words([]route.Workdir{route.Copy, route.Shared, route.Scratch}),
	} {
		_ = cmd.RegisterFlagCompletionFunc(flag, a.completing(found)) // it fails for a command that has no such flag
	}
}

func words[T ~string](all []T) offers {
	return func(context.Context, *wire.Session, *route.Table) []string { return text.Strings(all) }
}

func types(_ context.Context, _ *wire.Session, table *route.Table) []string { return table.TypeNames() }

// jobsThat offers the active and the recent, newest first.
func jobsThat(wanted func(clientapi.Job) bool) offers {
	return func(ctx context.Context, session *wire.Session, _ *route.Table) (found []string) {
		if session != nil {
			_ = clientapi.Jobs.Each(ctx, session, clientapi.JobQuery{}, func(jobs []clientapi.Job) error { // what has come is still worth offering
				for _, j := range slices.DeleteFunc(jobs, func(j clientapi.Job) bool { return !wanted(j) }) {
					found = append(found, cobra.CompletionWithDesc(j.Ref.String(), string(j.State)+": "+text.Clean(j.Name)))
				}
				return nil
			})
		}
		slices.Reverse(found)
		return found
	}
}

func nodesThat(wanted func(clientapi.Node) bool) offers {
	return func(ctx context.Context, session *wire.Session, table *route.Table) (found []string) {
		if session == nil {
			return slices.Sorted(maps.Keys(table.Nodes))
		}
		call, err := clientapi.Watch.Open(ctx, session, wire.None{}) // its first message comes at once
		if err != nil {
			return nil
		}
		defer call.Close()
		update, _ := call.Recv()
		for _, n := range slices.DeleteFunc(update.Nodes, func(n clientapi.Node) bool { return !wanted(n) }) {
			found = append(found, cobra.CompletionWithDesc(n.Name, string(n.State)))
		}
		slices.Sort(found)
		return found
	}
}
