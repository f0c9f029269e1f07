package ui

import (
	"reflect"
	"slices"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

// swarmView shows the nodes, the selected one's profile and contention, and the jobs.
type swarmView struct {
	console *console
	onJobs  bool // which list has the focus
	node    inspector
}

func (v *swarmView) scope() scope {
	if v.onJobs {
		return inSwarm | inJobs
	}
	return inSwarm | inNodes
}

func (v *swarmView) switchPane() tea.Cmd {
	v.onJobs = !v.onJobs
	return nil
}

func (v *swarmView) scroll(rows int) {
	if v.onJobs {
		v.console.jobs.scroll(rows)
	} else {
		v.console.nodes.scroll(rows)
	}
}

func (v *swarmView) refresh() tea.Cmd {
	n, _ := v.console.nodes.current()
	return v.node.follow(v.console, n)
}

func (v *swarmView) draw(width, height int) []string {
	c := v.console
	count := c.nodes.len()
	if c.nodes.filter != "" {
		count++
	}
	layout := layOutSwarm(height, count, c.jobs.len())
	lines := draw.Fill(c.nodes.draw(width, layout.nodes, !v.onJobs), layout.nodes)
	if layout.panes > 0 {
		n, _ := c.nodes.current()
		lines = append(lines, v.panes(v.node.of(n), width, layout.panes)...)
	}
	return slices.Concat(lines, draw.Fill(c.jobs.draw(width, layout.jobs, v.onJobs), layout.jobs))
}

func (v *swarmView) panes(n clientapi.NodeDetail, width, height int) []string {
	c, name := v.console, text.Clean(n.Name)
	leftWidth := width / 2
	rightWidth := width - leftWidth - 1
	left := append([]string{c.rule("Profile: "+name, c.profileAge(n), leftWidth)}, c.profilePane(n, leftWidth, height-1)...)
	right := append([]string{c.rule(loadTitle(n)+": "+name, "", rightWidth)}, c.contentionPane(n, rightWidth, height-1)...)
	return c.beside(left, right, leftWidth, height)
}

// inspector keeps one node's details as fresh as its row.
type inspector struct {
	detail clientapi.NodeDetail
	asked  clientapi.Node
	busy   bool
}

func (i *inspector) follow(c *console, row clientapi.Node) tea.Cmd {
	if i.busy || row.Name == "" || reflect.DeepEqual(row, i.asked) {
		return nil
	}
	i.asked, i.busy = row, true
	return ask(c, clientapi.Inspect, row.Name, func(detail clientapi.NodeDetail, _ error) tea.Cmd {
		i.detail, i.busy = detail, false // a node that has gone leaves the list too
		return nil
	})
}

// of returns the details of a row, or just the row until they have come.
func (i *inspector) of(row clientapi.Node) clientapi.NodeDetail {
	if i.detail.Name != row.Name {
		return clientapi.NodeDetail{Node: row}
	}
	return i.detail
}
