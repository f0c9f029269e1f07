package nodes

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// Page shows everything that is known about one node.
type Page struct {
	widget.Page
	Inspector Inspector

	host screen.Host
	name string
}

// OpenPage opens a node's page.
func OpenPage(h screen.Host, n clientapi.Node) { h.Open(&Page{host: h, name: n.Name}) }

// SelectedNode implements screen.NodeSelector.
func (p *Page) SelectedNode() (clientapi.Node, bool) {
	n, ok := p.host.Swarm().Nodes[p.name]
	return n, ok
}

// Refresh implements screen.Refresher.
func (p *Page) Refresh() {
	n, _ := p.SelectedNode()
	p.Inspector.Follow(p.host, n)
}

// Scope implements screen.Screen.
func (*Page) Scope() keymap.Scope { return keymap.NodePage }

// Draw implements screen.Screen.
func (p *Page) Draw(c widget.Canvas, width, height int) []string {
	return p.Frame(c, "Node "+p.name, p.body(c, width), width, height)
}

func (p *Page) body(c widget.Canvas, width int) []string {
	const unlimited = 1 << 30 // the page scrolls, so its panes may have any height
	row, ok := p.SelectedNode()
	if !ok {
		return widget.Paragraph(style.Faint, "This node is no longer listed.", width)
	}
	n := p.Inspector.DetailOf(row)
	return slices.Concat(
		c.Facts(facts(n, p.host.Swarm().Server != "", c.Now), width),
		[]string{c.Heading("Profile", profileAge(n, c.Now), width)},
		profilePane(c, n, width, unlimited),
		[]string{c.Heading(loadTitle(n), "", width)},
		loadPane(c, n, width, unlimited),
	)
}

// Panes draws a node's profile and load side by side, in exactly height lines.
func Panes(c widget.Canvas, n clientapi.NodeDetail, width, height int) []string {
	name := text.Clean(n.Name)
	leftWidth := width / 2
	rightWidth := width - leftWidth - 1
	left := []string{c.Heading("Profile: "+name, profileAge(n, c.Now), leftWidth)}
	left = append(left, profilePane(c, n, leftWidth, height-1)...)
	right := []string{c.Heading(loadTitle(n)+": "+name, "", rightWidth)}
	right = append(right, loadPane(c, n, rightWidth, height-1)...)
	return c.SideBySide(left, right, leftWidth, height)
}

func facts(n clientapi.NodeDetail, onServer bool, now time.Time) (rows describe.Rows) {
	rows.Add("state", strings.TrimSuffix(string(n.State)+": "+n.Note(now), ": "))
	rows.Add("address", n.Address)
	if n.Local {
		rows.Add("address", cmp.Or(draw.When(onServer, "the machine that holds the queue"), "this machine"))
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
