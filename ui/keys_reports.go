package ui

import "hecate/ui/internal/keymap"

func (c controls) findingKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("enter"), Scope: keymap.Triage, Help: "show the whole finding",
			Disabled: c.triage.RequireFinding, Do: c.triage.OpenFinding,
			Command: command("triage"),
		},
		{
			Keys: keys("a"), Scope: keymap.Triage, Hint: "ack", Help: "acknowledge the finding, or undo that",
			Mutates: true, Disabled: c.triage.RequireOpenFinding, Do: c.triage.ToggleAcknowledged,
			Sides: c.acknowledgeSides(),
			Command: func() string {
				return "silence " + either(c.triage.IsAcknowledged(), "--lift ", "--ack ") + c.triage.Selector()
			},
		},
		{
			Keys: keys("z"), Scope: keymap.Triage, Hint: "silence", Help: "silence the finding for a time, or undo that",
			Mutates: true, Disabled: c.triage.RequireOpenFinding, Do: c.triage.ToggleSilence,
			Sides: c.silenceSides(),
			Command: func() string {
				return "silence " + either(c.triage.IsSilenced(), "--lift ", "--for 1h ") + c.triage.Selector()
			},
		},
		{
			Keys: keys("y"), Scope: keymap.Triage, Hint: "copy", Help: "copy an incident summary, as plain text",
			Do:      c.triage.CopyIncident,
			Command: command("triage"),
		},
		{
			Keys: keys("t"), Scope: keymap.Triage, Hint: "timeline",
			Help:    "switch the timeline: 6 hours, a day, a week, or off",
			Do:      c.triage.NextSpan,
			Command: command("triage --since 6h"),
		},
		{
			Keys: keys("m"), Scope: keymap.Triage, Hint: "map", Help: "list every node of the map, the odd ones first",
			Disabled: c.triage.RequireMap, Do: c.triage.OpenMap,
		},
		{
			Keys: keys("u"), Scope: keymap.Triage, Help: "show what could not be checked, and why",
			Do: c.triage.OpenUnchecked,
		},
	}
}

func (c controls) capacityKeys() []keymap.Binding {
	whatIf := func(loadPercent, nodes int) func() {
		return func() { c.capacity.AdjustWhatIf(loadPercent, nodes) }
	}
	return []keymap.Binding{
		{
			Keys: keys("w"), Scope: keymap.Capacity, Hint: "window", Help: "switch to the next time window",
			Do: c.capacity.NextWindow,
		},
		{
			Keys: keys("+", "="), Scope: keymap.Capacity, Hint: "more load", Help: "what if: 10% more load",
			Disabled: c.capacity.RequireModel, Do: whatIf(+10, 0),
		},
		{
			Keys: keys("-"), Scope: keymap.Capacity, Hint: "less", Help: "what if: 10% less load",
			Disabled: c.capacity.RequireModel, Do: whatIf(-10, 0),
		},
		{
			Keys: keys("]"), Scope: keymap.Capacity, Hint: "add node", Help: "what if: one more node, of median size",
			Disabled: c.capacity.RequireModel, Do: whatIf(0, +1),
		},
		{
			Keys: keys("["), Scope: keymap.Capacity, Hint: "lose one", Help: "what if: one node fewer, the largest first",
			Disabled: c.capacity.RequireModel, Do: whatIf(0, -1),
		},
		{Keys: keys("esc"), Scope: keymap.Capacity, Help: "clear the what-if changes", Do: c.capacity.ClearWhatIf},
		{
			Keys: keys("enter"), Scope: keymap.Capacity, Hint: "details", Help: "show all of a type's figures and plots",
			Disabled: c.capacity.RequireData, Do: c.capacity.OpenDetails,
			Command: command("capacity"),
		},
		{
			Keys: keys("L"), Scope: keymap.Capacity, Hint: "load test", Help: "show the current or last load test",
			Disabled: c.capacity.RequireLoadTest, Do: c.capacity.OpenLoadTest,
		},
	}
}

func (c controls) acknowledgeSides() []keymap.Side {
	return sides(c.triage.IsAcknowledged, "acknowledged",
		keymap.Side{Names: "ack", Help: "acknowledge the finding"},
		keymap.Side{Names: "undo lift", Help: "undo the finding's acknowledgement"})
}

func (c controls) silenceSides() []keymap.Side {
	return sides(c.triage.IsSilenced, "silenced",
		keymap.Side{Names: "silence mute", Help: "silence the finding for a time"},
		keymap.Side{Names: "undo lift", Help: "lift the finding's silence"})
}
