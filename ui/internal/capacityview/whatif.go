package capacityview

import (
	"fmt"
	"strings"

	"hecate/internal/capacity"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
)

// whatIf is a hypothetical change to the swarm. Either field may be negative. The zero value changes nothing.
type whatIf struct{ loadPercent, nodes int }

// queue returns a row's queueing model after the change. It returns nil if there is no change, or no model that fits.
func (w whatIf) queue(row capacity.Row) *capacity.Queue {
	if w == (whatIf{}) || !row.Advisable() {
		return nil
	}
	return new(row.WhatIf(1+float64(w.loadPercent)/100, w.nodes))
}

// summary describes the change and its outcome q.
func (w whatIf) summary(q capacity.Queue) string {
	var changes []string
	if w.loadPercent != 0 {
		changes = append(changes, fmt.Sprintf("%+d%% load", w.loadPercent))
	}
	if w.nodes > 0 {
		changes = append(changes, text.Count(w.nodes, "node")+" more")
	}
	if w.nodes < 0 {
		changes = append(changes, text.Count(-w.nodes, "node")+" fewer")
	}
	return strings.Join(changes, " and ") + " (" + text.Count(q.Servers, "server") + "): " + describe.Outlook(q)
}

// RequireModel returns "" if the selected row has a queueing model that fits, and otherwise a message for the user.
func (v *View) RequireModel() string {
	if !v.selected().Modelled() {
		return "there is no model until a job has finished in the window"
	}
	return draw.When(!v.selected().Advisable(), "the model does not fit what was measured in this window; w tries another")
}

// AdjustWhatIf adds load, in percent, and nodes to the what-if estimate. Either may be negative.
func (v *View) AdjustWhatIf(loadPercent, nodes int) {
	v.whatIf.loadPercent = min(max(v.whatIf.loadPercent+loadPercent, -90), 900)
	v.whatIf.nodes = max(v.whatIf.nodes+nodes, -len(v.selected().Nodes))
}

// ClearWhatIf removes the what-if estimate and the status message.
func (v *View) ClearWhatIf() {
	v.whatIf = whatIf{}
	screen.ClearStatus(v.host)
}
