// Package gpus is the GPUs view: every card of the swarm, who has it, who is next, and a timeline of the coming hours.
package gpus

import (
	"fmt"
	"slices"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/describe"
	"hecate/internal/render/plot"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// samplePeriod is how often the nodes read their cards.
const samplePeriod = 2 * time.Second

// View lists the cards.
type View struct {
	host   screen.Host
	poller screen.Poller
	board  *clientapi.CardBoard // nil until the coordinator has answered
	err    error                // of the last request
	filter string
	cursor widget.Cursor[cardID]
	span   int // an index of spans

	// tableTop and timelineTop are the lines of the first card in the last frame.
	tableTop, timelineTop int
}

type cardID struct {
	node  string
	index int
}

// New returns the view. It fetches data only while it is on the screen.
func New(h screen.Host) *View { return &View{host: h} }

// Refresh implements screen.Refresher.
func (v *View) Refresh() {
	if !v.poller.Start(v.host.Now(), samplePeriod) {
		return
	}
	screen.Ask(v.host, clientapi.Cards, wire.None{}, func(board clientapi.CardBoard, err error) {
		v.poller.Done()
		if v.err = err; err == nil {
			v.SetBoard(board)
		}
	})
}

// SetBoard replaces the cards.
func (v *View) SetBoard(board clientapi.CardBoard) { v.board = &board }

// filtered returns the cards that match the filter, and updates the cursor to match.
func (v *View) filtered() (cards []clientapi.Card) {
	if v.board == nil {
		return nil
	}
	filter := widget.ParseFilter(v.filter)
	var ids []cardID
	for _, card := range v.board.Cards {
		if len(filter) == 0 || filter.Match(card.Node, card.GPU.Name, describe.CardHolder(card, v.host.Now())) {
			cards, ids = append(cards, card), append(ids, cardID{card.Node, card.Index})
		}
	}
	v.cursor.Set(ids)
	return cards
}

// selected returns the zero Card if none is listed.
func (v *View) selected() clientapi.Card {
	if cards := v.filtered(); len(cards) > 0 {
		return cards[v.cursor.Index()]
	}
	return clientapi.Card{}
}

// SelectedNode returns the selected card's node.
func (v *View) SelectedNode() (clientapi.Node, bool) {
	card := v.selected()
	n, ok := v.host.Swarm().Nodes[card.Node]
	return n, ok
}

// SelectedJob returns the user's own job that holds the selected card.
func (v *View) SelectedJob() (clientapi.Job, bool) {
	card := v.selected()
	for _, holder := range card.Holders {
		if j := v.host.Swarm().Job(holder.Job.Ref.Job); j != nil {
			return *j, true
		}
	}
	return clientapi.Job{}, false
}

// Filter implements screen.Filterer.
func (v *View) Filter() *string { return &v.filter }

// Scroll implements screen.Scroller.
func (v *View) Scroll(rows int) {
	v.filtered()
	v.cursor.Move(rows)
}

// Click implements screen.Clicker.
func (v *View) Click(_, y int) bool {
	if v.timelineTop > 0 && y >= v.timelineTop {
		return v.cursor.Click(y - v.timelineTop)
	}
	return v.cursor.Click(y - v.tableTop)
}

// Scope implements screen.Screen.
func (*View) Scope() keymap.Scope { return keymap.GPUs }

// Draw implements screen.Screen.
func (v *View) Draw(c widget.Canvas, width, height int) []string {
	return draw.Fill(v.body(c, width, height), height)
}

func (v *View) body(c widget.Canvas, width, height int) (lines []string) {
	const tableFrame, timelineFrame, minTimelineRows = 2, 3, 2 // the lines of each part that are not cards
	lines = screen.Trouble(v.host, v.err, width)
	cards := v.filtered()
	if len(cards) == 0 {
		return slices.Concat(lines, []string{c.Heading("GPUs", "", width)}, v.emptyMessage(width))
	}
	lines = append(lines, v.answer(c, width, height)...)
	room := height - len(lines) - tableFrame
	rows := min(len(cards), (room-timelineFrame)/2)
	withTimeline := rows >= min(len(cards), minTimelineRows)
	if !withTimeline {
		rows = room
	}
	shown := len(v.cursor.Window(rows))
	visible := cards[v.cursor.Top():][:shown]
	v.tableTop, v.timelineTop = len(lines)+tableFrame, 0
	lines = append(lines, c.Heading("GPUs", v.note(len(cards)), width))
	lines = append(lines, table(c, visible, width, v.cursor.Selection(true))...)
	if withTimeline {
		v.timelineTop = len(lines) + timelineFrame - 1
		lines = append(lines, timeline{c, spans[v.span], width}.draw(visible, v.cursor.Selection(true).Row)...)
	}
	return append(lines, v.bottom(c, cards[v.cursor.Index()], width, height-len(lines))...)
}

// answer says when the user gets a GPU.
func (v *View) answer(c widget.Canvas, width, height int) []string {
	words, now := describe.NextCard(*v.board, c.Now)
	look := style.Strong
	if now {
		look = style.Good.Bold(true)
	}
	return c.Clip(widget.Paragraph(look, words, width), width, max(1, min(3, height/8)))
}

func (v *View) note(count int) string {
	position := fmt.Sprintf("%d of %d", v.cursor.Index()+1, count)
	return draw.When(v.filter != "", fmt.Sprintf("matching %q, ", v.filter)) + position
}

func (v *View) emptyMessage(width int) []string {
	switch {
	case v.board == nil:
		return screen.Loading(v.host, width)
	case len(v.board.Cards) > 0:
		return widget.Paragraph(style.Faint, "No card matches the filter; esc clears it.", width)
	}
	const words = "No node has reported a GPU. In the Swarm view, a adds a machine. A cluster's cards are not listed."
	return widget.Paragraph(style.Faint, words, width)
}

// bottom fills any room that is left with the waiting jobs and, on a wide screen, the selected card.
func (v *View) bottom(c widget.Canvas, card clientapi.Card, width, height int) []string {
	switch {
	case height < 2:
		return nil
	case width >= widget.Medium:
		left := width / 2
		return c.SideBySide(v.waiting(c, left, height), cardPane(c, card, width-left-1, height), left, height)
	case len(v.board.Waiting) > 0:
		return v.waiting(c, width, height)
	}
	return cardPane(c, card, width, height)
}

func (v *View) waiting(c widget.Canvas, width, height int) []string {
	all := v.board.Waiting
	note := draw.When(len(all) >= height, text.Count(len(all), "job"))
	lines := []string{c.Heading("Your jobs that wait for a card", note, width)}
	if len(all) == 0 {
		return append(lines, widget.Paragraph(style.Faint, "None; s submits one.", width)...)
	}
	for _, use := range draw.Head(all, height-1) {
		var reason string
		if j := v.host.Swarm().Job(use.Job.Ref.Job); j != nil && (j.State == job.Queued || j.Tasks != nil) {
			reason = j.Reason
		}
		lines = append(lines, "  "+c.Fit(describe.CardUser(use), 22)+c.Cut(describe.Turn(use, reason, c.Now), width-25))
	}
	return lines
}

// cardPane describes one card in at most height lines.
func cardPane(c widget.Canvas, card clientapi.Card, width, height int) []string {
	const minChartHeight, maxChartHeight = 6, 12
	lines := []string{c.Heading(describe.CardName(card), text.Clean(card.GPU.Name), width)}
	lines = append(lines, c.Facts(describe.CardFacts(card, c.Now), width)...)
	if room := min(maxChartHeight, height-len(lines)); room >= minChartHeight && len(card.Trend) > 1 {
		chart := describe.TrendChart("use", card.Trend, 1, units.Percent, time.Duration(len(card.Trend))*samplePeriod)
		lines = append(lines, c.Charts([]plot.Chart{chart}, width, room)...)
	}
	return draw.Head(lines, height)
}
