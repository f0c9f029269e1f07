package doctor

import (
	"cmp"
	"slices"

	"hecate/internal/host/environ"
	"hecate/internal/host/version"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
	"hecate/route"
)

func checkNode(n clientapi.NodeDetail) Result {
	check := "node " + n.Name
	switch {
	case n.PowerError != "":
		return problem(check, Warning, "its last start or stop failed: "+n.PowerError, "mend its commands in the table")
	case n.Unguarded != "" && (n.State != clientapi.Down || n.Resting()):
		return problem(check, Warning, "it costs money, and could run on unused, as it has no "+n.Unguarded,
			"give it stop, idle_stop and on_orphan in the table")
	case n.Resting():
		return passed(check, n.Reason)
	case n.State == clientapi.Down:
		return problem(check, Failed, cmp.Or(n.Cause, n.Reason), cmp.Or(n.Advice, fixForDownNode(n)))
	case n.State == clientapi.Connecting:
		return problem(check, Warning, "it is still connecting: "+n.Reason, "look again in a moment")
	case n.Paused:
		return problem(check, Warning, "it is drained: "+n.Reason, "`hecate resume "+n.Name+"` lets it take jobs again")
	case len(n.Executors) == 0:
		return problem(check, Warning, "it has no executor", "change its `executors` in the table")
	case version.Compare(n.Version) != 0:
		return problem(check, Warning, "its agent is version "+n.Version+", and this is "+version.Number,
			"upgrade the older one; after an install from source, run `scripts/agents` too")
	case !n.Local && n.Cluster == nil && !slices.Contains(n.Executors, route.Tmux):
		const noTmux = "; with tmux there, its jobs could be attached to, but "
		return passed(check, string(n.State)+noTmux+environ.NotFound("it"))
	}
	detail := string(n.State) + ", with " + text.List(text.Strings(n.Executors), 3)
	if n.Reason != "" {
		detail += "; " + n.Reason
	}
	return passed(check, detail)
}

// fixForDownNode gives advice for a node whose failure came with none.
func fixForDownNode(n clientapi.NodeDetail) string {
	switch n.Problem {
	case ssh.NeedsLogin:
		return "run `hecate login " + n.Name + "`, since hecate does not dial it again by itself; " +
			"run `ssh-copy-id` first to avoid the prompts"
	case ssh.UnknownKey:
		return "run `hecate add " + n.Name + "`"
	case ssh.NoAgent:
		return "it can take no jobs; `hecate remove " + n.Name + "` takes it off the list"
	case "": // ssh works, so the failure is a cluster's
		return "check that `sinfo` works there"
	default:
		return "check that the machine is on, and that ssh reaches it"
	}
}
