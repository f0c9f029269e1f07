package keymap

import (
	"cmp"
	"fmt"
	"slices"

	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// HelpPage is the screen that lists the key table.
type HelpPage struct {
	widget.Page
	groups []Group
}

// NewHelpPage returns the help, with the groups that are most relevant to a scope first.
func NewHelpPage(table Table, scope Scope) *HelpPage {
	byRelevance := func(a, b Group) int { return cmp.Compare(b.relevance(scope), a.relevance(scope)) }
	return &HelpPage{groups: slices.SortedStableFunc(slices.Values(table), byRelevance)}
}

// relevance returns the fraction of the group's keys that apply in a scope.
func (g Group) relevance(scope Scope) float64 {
	return float64(len(Table{g}.In(scope))) / float64(len(g.Bindings))
}

// Scope implements screen.Screen.
func (*HelpPage) Scope() Scope { return Help }

// Draw implements screen.Screen.
func (p *HelpPage) Draw(c widget.Canvas, width, height int) []string {
	var body []string
	for _, group := range p.groups {
		rows := group.Rows()
		for i := range rows {
			rows[i].Label = fmt.Sprintf("%-14s", rows[i].Label) // the same width in every group
		}
		body = append(body, " "+style.Strong.Render(group.Title))
		body = append(body, c.Facts(rows, width)...)
		body = append(body, "")
	}
	return p.Frame(c, "Keys", body, width, height)
}
