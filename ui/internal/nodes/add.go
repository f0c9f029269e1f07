package nodes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/ssh"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// Add starts adding n to the swarm, if n has only been seen or its host key needs accepting. Otherwise it asks which
// machine to add. Either way the user confirms the host key before hecate logs in.
func (l *List) Add(n clientapi.Node) {
	seen := n.State == clientapi.Seen
	if seen || n.Problem == ssh.UnknownKey || n.Problem == ssh.ChangedKey {
		l.confirmHostKey(clientapi.ScoutRequest{Target: n.Name, Seen: seen})
		return
	}
	suggestion := firstSeen(l.host.Swarm().Nodes)
	dialog.OpenPrompt(l.host, dialog.PromptOptions{
		Label:       "add (a name, an ssh alias or user@host:port)",
		Placeholder: suggestion,
		OnAccept: func(typed string) {
			if target := cmp.Or(strings.TrimSpace(typed), suggestion); target != "" {
				l.confirmHostKey(clientapi.ScoutRequest{Target: target})
			}
		},
	})
}

// firstSeen returns the alphabetically first machine that has been seen but not added, or "".
func firstSeen(nodes map[string]clientapi.Node) string {
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		if nodes[name].State == clientapi.Seen {
			return name
		}
	}
	return ""
}

func (l *List) confirmHostKey(request clientapi.ScoutRequest) {
	screen.Say(l.host, style.Plain, "fetching the host key of "+request.Target)
	screen.Act(l.host, clientapi.Scout, request, func(candidate clientapi.Candidate) {
		target := candidate.Target.String()
		paragraphs := []string{target + " has a host key that ssh already trusts."}
		if !candidate.Key.Known {
			paragraphs = []string{target + " has the " + candidate.Key.Type + " host key", candidate.Key.Fingerprint}
		}
		paragraphs = append(paragraphs, "hecate will log in there and install its agent in your home directory.")
		dialog.Confirm(l.host, "Add "+candidate.Name+"?", func() { l.install(candidate) }, paragraphs...)
	})
}

// install adds a confirmed machine, and shows each step as it happens.
func (l *List) install(candidate clientapi.Candidate) {
	h := l.host
	l.cursor.Select(candidate.Name)
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		err := coordinator.Add(ctx, candidate, func(p clientapi.Progress) {
			h.Post(func() { sayProgress(h, candidate.Name, p) })
		})
		if err != nil {
			return func() { screen.Fail(h, err) }
		}
		return nil
	})
}

func sayProgress(h screen.Host, name string, p clientapi.Progress) {
	switch {
	case p.Node == nil:
		screen.Say(h, style.Plain, name+": "+p.Step)
	case p.Warning != "":
		screen.Say(h, style.Strong, name+" is added, but "+p.Warning)
	default:
		screen.Say(h, style.Good, name+" is added")
	}
}

// Login hands the terminal to ssh so that the user can answer its prompts, and then connects to the node.
func Login(h screen.Host, n clientapi.Node) {
	h.Suspend(func(ctx context.Context, coordinator *client.Client) error {
		fmt.Fprintf(os.Stderr, "Logging in to %s.\n", n.Name)
		return coordinator.Login(ctx, n.Name, func(clientapi.Progress) {})
	}, "logged in to "+n.Name)
}
