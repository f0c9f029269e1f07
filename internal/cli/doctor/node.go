package doctor

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/host/version"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/ssh"
	"hecate/route"
)

func node(n clientapi.NodeDetail) Result {
	check := "node " + n.Name
	switch {
	case n.State == clientapi.Down:
		return ill(check, Failed, cmp.Or(n.Cause, n.Reason), cmp.Or(n.Advice, cureFor(n)))
	case n.State == clientapi.Connecting:
		return ill(check, Warning, "it is still connecting: "+n.Reason, "look again in a moment")
	case n.Paused:
		return ill(check, Warning, "it is drained: "+n.Reason, "`hecate resume "+n.Name+"` lets it take jobs again")
	case len(n.Executors) == 0:
		return ill(check, Warning, "it has no executor", "change its `executors` in the table")
	case version.Compare(n.Version) != 0:
		return ill(check, Warning, "its agent is version "+n.Version+", and this is "+version.Number, "upgrade the older; after an install from source, run `scripts/agents` too")
	case !n.Local && n.Cluster == nil && !slices.Contains(n.Executors, route.Tmux):
		return well(check, string(n.State)+"; with tmux there, its jobs could be attached to, but "+environ.NotFound("it"))
	}
	return well(check, strings.TrimSuffix(string(n.State)+", with "+text.List(text.Strings(n.Executors), 3)+"; "+n.Reason, "; "))
}

func cureFor(n clientapi.NodeDetail) string {
	switch n.Problem {
	case ssh.NeedsLogin:
		return "run `hecate login " + n.Name + "`, as nothing else dials it again; `ssh-copy-id` before that spares you the prompts"
	case ssh.UnknownKey:
		return "run `hecate add " + n.Name + "`"
	case ssh.NoAgent:
		return "it can take no jobs; `hecate remove " + n.Name + "` takes it off the list"
	case "":
		return "see whether `sinfo` works there"
	default:
		return "see whether it is on, and whether ssh reaches it"
	}
}
