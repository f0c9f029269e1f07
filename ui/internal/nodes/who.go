package nodes

import (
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

const (
	whoInterval = 2 * time.Second
	whoUsage    = 7 * 24 * time.Hour
)

// WhoPage shows every user's holds, bookings and usage.
type WhoPage struct {
	widget.Page
	host               screen.Host
	rosters            []clientapi.Roster
	err                error
	askedAt            time.Time
	inFlight, answered bool
}

// OpenWho opens the page.
func OpenWho(h screen.Host) { h.Open(&WhoPage{host: h}) }

// Refresh asks the nodes again every few seconds.
func (p *WhoPage) Refresh() {
	if p.inFlight || p.host.Now().Sub(p.askedAt) < whoInterval {
		return
	}
	p.inFlight = true
	screen.Ask(p.host, clientapi.Who, clientapi.WhoRequest{UsageOver: whoUsage}, func(rosters []clientapi.Roster, err error) {
		p.rosters, p.err, p.askedAt, p.inFlight, p.answered = rosters, err, p.host.Now(), false, true
	})
}

// Scope implements screen.Screen.
func (*WhoPage) Scope() keymap.Scope { return keymap.TextPage }

// Draw implements screen.Screen.
func (p *WhoPage) Draw(c widget.Canvas, width, height int) []string {
	return p.Frame(c, "Who has what", p.body(c, width), width, height)
}

func (p *WhoPage) body(c widget.Canvas, width int) []string {
	switch {
	case p.err != nil:
		return widget.Error(p.err, width)
	case !p.answered:
		return screen.Loading(p.host, width)

	}
	lines := table(c, describe.Holders(p.rosters, c.Now), "Nobody holds anything.", width)
	lines = append(lines, "", c.Heading("Bookings", "", width))
	lines = append(lines, table(c, describe.Bookings(p.rosters, c.Now), "There are none; `hecate book` makes one.", width)...)
	lines = append(lines, "", c.Heading("Usage", "the last 7 days", width))
	lines = append(lines, table(c, describe.Usage(p.rosters), "No node has said.", width)...)
	for _, r := range p.rosters {
		if r.Error != "" {
			lines = append(lines, widget.Paragraph(style.Faint, "Left out: "+text.Clean(r.Error), width)...)
		}
	}
	return lines
}

// table draws rows that begin with their titles, or a sentence if there are no others.
func table(c widget.Canvas, rows [][]string, empty string, width int) []string {
	if len(rows) == 1 {
		return widget.Paragraph(style.Faint, empty, width)
	}
	var columns []draw.Column
	for _, title := range rows[0] {
		columns = append(columns, draw.Column{Title: title, Max: 20})
	}
	return c.WrappedTable(columns, rows[1:], width)
}
