package nodes

import (
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

const profileLabelWidth = 8

// profileAge returns the note in the heading of the profile pane.
func profileAge(n clientapi.NodeDetail, now time.Time) string {
	p := n.Profile
	switch {
	case p == nil || p.TakenAt.IsZero():
		return ""
	case p.UnderLoad():
		return "taken under load"
	case p.Caveat != "":
		return "understated"
	case now.Sub(p.TakenAt) < time.Minute:
		return "new"
	default:
		return units.Age(now.Sub(p.TakenAt)) + " old"
	}
}

// profilePane draws as much of a profile as fits. The score is always shown.
func profilePane(c widget.Canvas, n clientapi.NodeDetail, width, height int) []string {
	switch {
	case n.State == clientapi.Seen:
		words := "It answers at " + n.Address + ". hecate logs in only to machines that you add."
		return widget.Paragraph(style.Faint, words, width)
	case n.Cluster != nil:
		return draw.Head(figures(c, describe.Cluster(n), width), height)
	case n.Profile == nil && n.Name != "" && n.Tier == "":
		return widget.Paragraph(style.Faint, "Not measured yet.", width)
	case n.Profile == nil:
		return nil
	}
	score := scoreLines(c, n, width)
	if height <= 5 {
		score = draw.Head(score, 1)
	}
	room := max(1, height-4)
	if len(score) > room && n.Profile.Caveat != "" { // the pane's title has it too
		score = score[:len(score)-1]
	}
	score = c.Clip(score, width, room)
	if height < 3 {
		return score
	}
	rows := describe.Profile(n.Profile)
	if len(rows)+len(score) > height {
		rows = describe.Summary(n.Profile)
	}
	return append(figures(c, draw.Head(rows, height-len(score)), width), score...)
}

func scoreLines(c widget.Canvas, n clientapi.NodeDetail, width int) (lines []string) {
	if n.Score == nil {
		return nil
	}
	add := func(label string, values ...string) {
		lines = append(lines, c.Labelled(label, profileLabelWidth, values...)...)
	}
	add("score", describe.Score(n))
	if n.Slowdown != "" {
		add("slower", style.Bad.Render(text.Clean(n.Slowdown)))
	}
	add("from", wrapItems(describe.Shares(n.Profile), width-profileLabelWidth-2)...)
	if n.Profile.Caveat != "" {
		add("caveat", style.Strong.Render(text.Clean(n.Profile.Caveat)))
	}
	return lines
}

// wrapItems joins items with commas and wraps them between items, not at the spaces inside one.
func wrapItems(items []string, width int) []string {
	const glue = "_" // stands in for an item's spaces during wrapping
	glued := strings.ReplaceAll(strings.Join(items, ","), " ", glue)
	lines := draw.Wrap(strings.ReplaceAll(glued, ",", ", "), width)
	for i := range lines {
		lines[i] = strings.ReplaceAll(lines[i], glue, " ")
	}
	return lines
}

// figures aligns values, their sources and, if there is room, their notes.
func figures(c widget.Canvas, rows describe.Rows, width int) (lines []string) {
	const sourceWidth, minNoteWidth = 8, 12
	valueWidth := 0
	for _, row := range rows {
		valueWidth = max(valueWidth, draw.Width(row.Value))
	}
	valueWidth = min(valueWidth+1, width-profileLabelWidth-sourceWidth-3)
	for _, row := range rows {
		source := style.Source(row.Source).Render(c.Fit(string(row.Source), sourceWidth))
		line := c.Fit(row.Value, valueWidth) + " " + source
		if room := width - profileLabelWidth - draw.Width(line) - 4; room >= minNoteWidth {
			line += "  " + style.Faint.Render(c.Cut(row.Note, room))
		}
		lines = append(lines, c.Labelled(row.Label, profileLabelWidth, line)...)
	}
	return lines
}
