package cli

import (
	"cmp"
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

// completer lists completion candidates. session is nil unless the coordinator is already running: pressing Tab must
// not start one, since it would dial every node.
type completer func(ctx context.Context, session *wire.Session, table *route.Table) []string

// completionTimeout keeps the shell from hanging on a coordinator that is stuck.
const completionTimeout = 2 * time.Second

// addCompletion sets up completion for a command's arguments and flags, by their names.
func (a *app) addCompletion(cmd *cobra.Command) {
	anyJob := completeJobs(func(clientapi.Job) bool { return true })
	activeJob := completeJobs(func(j clientapi.Job) bool { return !j.State.Ended() })
	endedJob := completeJobs(func(j clientapi.Job) bool { return j.State.Ended() })
	runningJob := completeJobs(func(j clientapi.Job) bool { return j.State == job.Running })
	member := completeNodes(func(n clientapi.Node) bool { return n.State != clientapi.Seen })
	notUp := completeNodes(func(n clientapi.Node) bool { return !n.State.Up() })
	peer := completeNodes(func(n clientapi.Node) bool { return !n.Local })
	drained := completeNodes(func(n clientapi.Node) bool { return n.Paused })

	byCommand := map[string][]completer{
		"jobs": {anyJob}, "show": {anyJob}, "why": {anyJob}, "logs": {anyJob}, "get": {anyJob},
		"wait": {activeJob}, "cancel": {activeJob}, "retry": {endedJob}, "attach": {runningJob},
		"shell": {runningJob}, "forward": {runningJob},
		"hold": {activeJob}, "release": {activeJob}, "update": {activeJob},
		"remove": {member}, "login": {member}, "drain": {member}, "clean": {member}, "du": {member},
		"add": {notUp}, "use": {peer, completeWords(client.LocalQueue)},
		"resume": {drained},
		"who":    {member}, "usage": {member}, "book": {member}, "bookings": {member},
		"triage":  {member, runningJob},
		"silence": {member, completeWords(checks.Codes()...)},
		"exec":    {member, completeWords("all")},
	}
	if completers, ok := byCommand[cmd.Name()]; ok {
		cmd.ValidArgsFunction = a.completionFunc(completers...)
	}

	byFlag := map[string]completer{
		"node": member, "prefer": member, "exclude": member,
		"after": anyJob, "after-any": anyJob, "after-fail": anyJob, "after-each": anyJob, "job": endedJob,
		"type":     completeTypes,
		"state":    completeWords(job.States...),
		"view":     completeWords(ui.Views()...),
		"executor": completeWords(route.SSH, route.Tmux, route.Slurm),
		"workdir":  completeWords(route.Copy, route.Shared, route.Scratch),
	}
	for flag, complete := range byFlag {
		_ = cmd.RegisterFlagCompletionFunc(flag, a.completionFunc(complete)) // fails if cmd has no such flag
	}
}

// completionFunc offers the candidates of all completers that begin with what the user has typed.
func (a *app) completionFunc(completers ...completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		session, table := a.completionSources(ctx)
		if session != nil {
			defer session.Close()
		}
		var candidates []string
		for _, complete := range completers {
			candidates = append(candidates, complete(ctx, session, table)...)
		}
		candidates = slices.DeleteFunc(candidates, func(c string) bool { return !strings.HasPrefix(c, typed) })
		return candidates, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// completionSources returns a session with the running coordinator, or nil, and the user's table, or the default one.
func (a *app) completionSources(ctx context.Context) (*wire.Session, *route.Table) {
	c, err := client.New(a.config)
	if err != nil {
		return nil, route.DefaultTable()
	}
	table, err := tablefile.Load(c.Table)
	if err != nil {
		table = route.DefaultTable()
	}
	if c.Queue.Server == nil {
		session, _ := c.Coordinator().Dial(ctx)
		return session, table
	}
	session, err := c.Queue.Server.Daemon(c.Home).Dial(ctx) // a relay that is not connected fails every call at once
	if err != nil {
		return nil, table
	}
	if file, err := clientapi.ReadTable.Ask(ctx, session, wire.None{}); err == nil {
		parsed, _ := route.ParseTable(file.Path, file.Data)
		table = cmp.Or(parsed, table)
	}
	return session, table
}

func completeWords[T ~string](words ...T) completer {
	return func(context.Context, *wire.Session, *route.Table) []string { return text.Strings(words) }
}

func completeTypes(_ context.Context, _ *wire.Session, table *route.Table) []string {
	return table.TypeNames()
}

// completeJobs offers the active and recent jobs that match, newest first.
func completeJobs(match func(clientapi.Job) bool) completer {
	return func(ctx context.Context, session *wire.Session, _ *route.Table) (candidates []string) {
		if session == nil {
			return nil
		}
		// After an error, the jobs that have arrived are still worth offering.
		_ = clientapi.Jobs.Each(ctx, session, clientapi.JobQuery{}, func(jobs []clientapi.Job) error {
			for _, j := range jobs {
				if match(j) {
					description := string(j.State) + ": " + text.Clean(j.Name)
					candidates = append(candidates, cobra.CompletionWithDesc(j.Ref.String(), description))
				}
			}
			return nil
		})
		slices.Reverse(candidates)
		return candidates
	}
}

// completeNodes offers the nodes that match or, without a coordinator, all nodes in the table.
func completeNodes(match func(clientapi.Node) bool) completer {
	return func(ctx context.Context, session *wire.Session, table *route.Table) (candidates []string) {
		if session == nil {
			return slices.Sorted(maps.Keys(table.Nodes))
		}
		update, _ := clientapi.Watch.Ask(ctx, session, wire.None{}) // unlike Nodes, Watch answers at once
		for _, n := range update.Nodes {
			if match(n) {
				candidates = append(candidates, cobra.CompletionWithDesc(n.Name, string(n.State)))
			}
		}
		slices.Sort(candidates)
		return candidates
	}
}
