package ui

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh"
	"hecate/profile"
)

// node returns the node that keys act on.
func (c *console) node() (clientapi.Node, bool) {
	if p, ok := c.top().(*nodePage); ok {
		n, listed := c.swarm.nodes[p.name]
		return n, listed
	} else if c.view == Triage { // of a shared finding, the first
		f, _ := c.triage.current()
		n, listed := c.swarm.nodes[append(slices.Clip(f.Nodes), "")[0]]
		return n, listed
	}
	return c.nodes.current()
}

// unlessNode makes a binding's condition from a test of the node.
func unlessNode(hindrance func(clientapi.Node) string) func(*console) string {
	return func(c *console) string {
		n, ok := c.node()
		if !ok {
			return "there is no node here"
		} else if why := hindrance(n); why != "" {
			return n.Name + " " + why
		}
		return ""
	}
}

var (
	noNode        = unlessNode(func(clientapi.Node) string { return "" })
	notMember     = unlessNode(func(n clientapi.Node) string { return when(n.State == clientapi.Seen, "has only been seen; a adds it") })
	notUp         = unlessNode(func(n clientapi.Node) string { return when(!n.State.Up(), "is not connected") })
	noLoginNeeded = unlessNode(func(n clientapi.Node) string {
		return when(n.Problem != ssh.NeedsLogin && n.Problem != ssh.AccountRefused, "needs no login")
	})
)

// addNode adds the selected machine or, if that needs no adding, asks for another.
func (c *console) addNode() tea.Cmd {
	if n, _ := c.node(); n.State == clientapi.Seen || n.Problem == ssh.UnknownKey || n.Problem == ssh.ChangedKey {
		return c.scout(clientapi.ScoutRequest{Target: n.Name, Seen: n.State == clientapi.Seen})
	}
	p := c.newPrompt("add (a name, an ssh alias or user@host:port)", "", nil)
	names := slices.Sorted(maps.Keys(c.swarm.nodes))
	if i := slices.IndexFunc(names, func(name string) bool { return c.swarm.nodes[name].State == clientapi.Seen }); i >= 0 {
		p.input.Placeholder = names[i]
	}
	p.accepted = func(target string) tea.Cmd {
		if target = cmp.Or(strings.TrimSpace(target), p.input.Placeholder); target == "" {
			return nil
		}
		return c.scout(clientapi.ScoutRequest{Target: target})
	}
	c.open(p)
	return nil
}

func (c *console) scout(request clientapi.ScoutRequest) tea.Cmd {
	c.say(plain, "fetching the host key of "+request.Target)
	return act(c, clientapi.Scout, request, func(candidate clientapi.Candidate) {
		key := []string{candidate.Target.String() + " has a host key that ssh already trusts."}
		if !candidate.Key.Known {
			key = []string{candidate.Target.String() + " has the " + candidate.Key.Type + " host key", candidate.Key.Fingerprint}
		}
		c.askWhether("Add "+candidate.Name+"?", func() tea.Cmd { return c.add(candidate) },
			append(key, "hecate will log in there and install its agent in your home directory.")...)
	})
}

func (c *console) add(candidate clientapi.Candidate) tea.Cmd {
	c.nodes.cursor.choose(candidate.Name)
	return func() tea.Msg {
		if err := client.Each(c.ctx, c.client, clientapi.Add, candidate, func(p clientapi.Progress) error {
			c.post(func() { c.sayProgress(candidate.Name, p) })
			return nil
		}); err != nil {
			c.post(func() { c.fail(err) })
		}
		return nil
	}
}

func (c *console) sayProgress(name string, p clientapi.Progress) {
	switch {
	case p.Node == nil:
		c.say(plain, name+": "+p.Step)
	case p.Warning != "":
		c.say(strong, name+" is added, but "+p.Warning)
	default:
		c.say(good, name+" is added")
	}
}

func (c *console) login() tea.Cmd {
	n, _ := c.node()
	return c.handOver(func() error {
		fmt.Fprintf(os.Stderr, "Logging in to %s.\n", n.Name)
		candidate, err := c.client.Login(c.ctx, n.Name)
		if err != nil {
			return err
		}
		return client.Each(c.ctx, c.client, clientapi.Add, candidate, func(clientapi.Progress) error { return nil })
	}, "logged in to "+n.Name)
}

func (c *console) askDrain() {
	n, _ := c.node()
	request, verb, effect := clientapi.DrainRequest{Nodes: []string{n.Name}, Resume: n.Paused}, "Drain", "Its running jobs finish, and it takes no new ones."
	if request.Resume {
		verb, effect = "Resume", "It takes jobs again."
	}
	c.askWhether(verb+" "+n.Name+"?", func() tea.Cmd {
		return act(c, clientapi.Drain, request, func([]clientapi.Node) { c.say(plain, n.Name+" is "+cmp.Or(when(request.Resume, "resumed"), "drained")) })
	}, effect)
}

func (c *console) askRemove() {
	n, _ := c.node()
	effect := "hecate forgets it and stops dialling it."
	if n.SlotsUsed > 0 {
		effect += " The jobs in its " + text.Count(n.SlotsUsed, "busy slot") + " are cancelled, or lost if it is away."
	}
	c.askWhether("Remove "+n.Name+"?", func() tea.Cmd {
		return act(c, clientapi.Remove, clientapi.RemoveRequest{Node: n.Name, Force: n.SlotsUsed > 0}, func([]job.Ref) { c.say(plain, "removed "+n.Name) })
	}, effect)
}

func (c *console) editTable() tea.Cmd {
	return c.handOver(func() error { return c.client.EditTable(c.ctx) }, "an edit of the table applies within 2 s")
}

func (c *console) reprofile() tea.Cmd {
	n, _ := c.node()
	c.say(plain, "profiling "+n.Name)
	return act(c, clientapi.Measure, clientapi.MeasureRequest{Node: n.Name}, func(p profile.Profile) {
		if p.Caveat != "" {
			c.say(strong, "the new profile of "+n.Name+" was "+p.Caveat+", so it replaces no clean baseline")
		} else {
			c.say(good, "profiled "+n.Name+": "+units.Number(p.GFLOPS.Value)+" GFLOPS, "+units.Number(p.MemoryGBps.Value)+" GB/s")
		}
	})
}
