package ui

import (
	"fmt"
	"strings"

	"hecate/internal/describe"
)

// help lists the key table.
type help struct {
	console *console
	page
}

func (c *console) openHelp() { c.open(&help{console: c}) }

func (*help) scope() scope { return inHelp }

func (h *help) draw(width, height int) []string {
	var body []string
	for _, group := range keyTable() {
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
