package gpus

import (
	"strings"
	"time"

	"github.com/charmbracelet/lipgloss"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// spans lists how far ahead the timeline can look, in the order in which NextSpan visits them.
var spans = []time.Duration{6 * time.Hour, 24 * time.Hour, 72 * time.Hour, time.Hour}

// axisSteps lists the steps of the axis that are shorter than a day, longest first.
var axisSteps = []time.Duration{12 * time.Hour, 6 * time.Hour, 3 * time.Hour, 2 * time.Hour, time.Hour, 15 * time.Minute}

// NextSpan switches to the next length of the timeline.
func (v *View) NextSpan() { v.span = (v.span + 1) % len(spans) }

// timeline draws the coming hours, with a row for each card.
type timeline struct {
	widget.Canvas
	span  time.Duration
	width int
}

// stretch is a use of a card. A zero until means that its end is not known.
type stretch struct {
	from, until time.Time
	label, fill string
	look        lipgloss.Style
}

// draw returns the heading, the axis, the rows and the legend.
func (t timeline) draw(cards []clientapi.Card, selected int) []string {
	labelWidth := 0
	for _, card := range cards {
		labelWidth = min(max(labelWidth, draw.Width(shortName(card))), 18)
	}
	columns := t.width - labelWidth - 5
	lines := []string{
		t.Heading("The next "+units.Duration(t.span), "t changes", t.width),
		draw.Spaces(labelWidth+4) + style.Faint.Render(t.axis(columns)),
	}
	for i, card := range cards {
		label := "  " + t.Fit(shortName(card), labelWidth)
		if i == selected {
			label = style.Strong.Render(t.Unfocused + label[1:])
		}
		lines = append(lines, label+"  "+t.row(card, columns))
	}
	legend := style.Active.Render(t.Full) + " held  " + style.Waiting.Render(t.Planned) + " expected  " +
		style.Unusual.Render(t.Booked) + " booked  " + style.Faint.Render(t.Free) + " free  ? no known end"
	return append(lines, draw.Spaces(labelWidth+4)+legend)
}

// column returns where a time lies, in columns from now.
func (t timeline) column(at time.Time, columns int) int {
	return int(min(1, max(0, at.Sub(t.Now).Seconds()/t.span.Seconds())) * float64(columns))
}

// axis marks whole hours, or quarters of one, at the shortest step at which their labels fit.
func (t timeline) axis(columns int) string {
	const labelRoom = 8
	step := 24 * time.Hour
	for _, shorter := range axisSteps {
		if t.column(t.Now.Add(shorter), columns) >= labelRoom {
			step = shorter
		}
	}
	line, now := "now", t.Now.Local()
	midnight := time.Date(now.Year(), now.Month(), now.Day(), 0, 0, 0, 0, time.Local)
	for at := midnight; at.Before(now.Add(t.span)); at = at.Add(step) {
		label := at.Format("15:04")
		if label == "00:00" {
			label = at.Format("Mon")
		}
		if x := t.column(at, columns); x > draw.Width(line) && x+len(label) < columns {
			line += draw.Spaces(x-draw.Width(line)) + t.Divider + label
		}
	}
	return line
}

// stretches lists a card's uses. A later one is drawn over an earlier one.
func (t timeline) stretches(card clientapi.Card) (all []stretch) {
	for _, b := range card.Bookings {
		all = append(all, stretch{b.From, b.Until, describe.Booker(b), t.Booked, style.Unusual})
	}
	for _, use := range card.Next {
		if !use.From.IsZero() {
			all = append(all, stretch{use.From, use.Until, describe.CardUser(use), t.Planned, style.Waiting})
		}
	}
	if len(card.Holders) == 0 {
		return all
	}
	held := stretch{t.Now, describe.HeldUntil(card), describe.CardHolder(card, t.Now), t.Full, style.Active}
	if held.until.IsZero() { // it would hide the bookings
		return append([]stretch{held}, all...)
	}
	return append(all, held)
}

func (t timeline) row(card clientapi.Card, columns int) string {
	stretches := t.stretches(card)
	owners := make([]*stretch, max(0, columns))
	for i := range stretches {
		s := &stretches[i]
		from, until := t.column(s.from, columns), columns
		if !s.until.IsZero() {
			until = min(columns, max(from+1, t.column(s.until, columns)))
		}
		for x := from; x < until; x++ {
			owners[x] = s
		}
	}
	var line strings.Builder
	for x := 0; x < columns; {
		length := 1
		for x+length < columns && owners[x+length] == owners[x] {
			length++
		}
		line.WriteString(t.segment(card, owners[x], length))
		x += length
	}
	return line.String()
}

// segment draws a stretch or, if s is nil, a time in which nobody has the card.
func (t timeline) segment(card clientapi.Card, s *stretch, length int) string {
	const minLabelled = 4
	switch {
	case s == nil && card.Obstacle != "" && card.FreeAt.IsZero() && len(card.Holders) == 0:
		return style.Faint.Render(t.Fit(text.Clean(card.Obstacle), length))
	case s == nil:
		return style.Faint.Render(strings.Repeat(t.Free, length))
	}
	end := draw.When(s.until.IsZero(), "?")
	label := draw.When(length >= minLabelled, t.Cut(s.label, length-1-len(end)))
	fill := strings.Repeat(s.fill, length-draw.Width(label)-len(end))
	return style.Badge(s.look).Render(label) + s.look.Render(fill) + end
}
