package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"hecate/internal/render/describe"
)

// help lists the key table.
type help struct {
	console *console
	groups  []keyGroup
	page
}

// openHelp leads with the groups whose keys mostly apply where it was asked for.
func (c *console) openHelp() {
	here, groups := c.top().scope(), keyTable()
	slices.SortStableFunc(groups, func(a, b keyGroup) int { return cmp.Compare(b.relevance(here), a.relevance(here)) })
	c.open(&help{console: c, groups: groups})
}

// relevance is the share of a group's keys that apply in a scope.
func (g keyGroup) relevance(here scope) (share float64) {
	for _, b := range g.bindings {
		if b.scope&here != 0 {
			share++
		}
	}
	return share / float64(len(g.bindings))
}

func (*help) scope() scope { return inHelp }

func (h *help) draw(width, height int) []string {
	var body []string
	for _, group := range h.groups {
		body = append(append(body, " "+strong.Render(group.title)), h.console.facts(group.rows(), width)...)
		body = append(body, "")
	}
	return h.frame(h.console, "Keys", body, width, height)
}

func (g keyGroup) rows() (rows describe.Rows) {
	for _, b := range g.bindings {
		names := strings.ReplaceAll(strings.Join(b.keys, ","), ", ", ",space")
		rows.Add(fmt.Sprintf("%-14s", strings.ReplaceAll(names, ",", " ")), b.help)
	}
	return rows
}
