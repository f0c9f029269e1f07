package ui

import (
	"slices"
	"strings"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
)

// nodePage shows all that is known of one node.
type nodePage struct {
	console *console
	name    string
	node    inspector
	page
}

func (c *console) openNode() {
	n, _ := c.node()
	c.open(&nodePage{console: c, name: n.Name})
}

func (*nodePage) scope() scope { return inNode }

func (p *nodePage) refresh() tea.Cmd { return p.node.follow(p.console, p.console.swarm.nodes[p.name]) }

func (p *nodePage) draw(width, height int) []string {
	c := p.console
	row, ok := c.swarm.nodes[p.name]
	if !ok {
		return p.frame(c, "Node "+p.name, paragraph(faint, "It is no longer listed.", width), width, height)
	}
	n := p.node.of(row)
	body := slices.Concat(
		c.facts(nodeFacts(n, c.now), width),
		[]string{c.rule("Profile", c.profileAge(n), width)}, c.profilePane(n, width, far),
		[]string{c.rule(loadTitle(n), "", width)}, c.contentionPane(n, width, far),
	)
	return p.frame(c, "Node "+p.name, body, width, height)
}

func nodeFacts(n clientapi.NodeDetail, now time.Time) (rows describe.Rows) {
	rows.Add("state", strings.TrimSuffix(string(n.State)+": "+n.Note(now), ": "))
	if rows.Add("address", n.Address); n.Local {
		rows.Add("address", "this machine")
	}
	if n.Profile != nil {
		rows.Add("machine", describe.Machine(n.Profile.Host))
	}
	if n.Slots != nil {
		rows.Add("slots", describe.Slots(n.Node)+" in use")
	}
	rows.Add("tags", strings.Join(n.Tags, " "))
	rows.Add("executors", strings.Join(text.Strings(n.Executors), " "))
	if n.Sensitive {
		rows.Add("sensitive", "takes sensitive jobs")
	}
	if n.Version != "" {
		rows.Add("agent", "version "+n.Version+", id "+n.ID)
	}
	return rows
}
