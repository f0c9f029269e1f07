package ui

import (
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/palette"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// performer carries out the palette's choices, as if their keys had been pressed on the screen under it.
type performer struct {
	controls
	under screen.Screen
}

// openPalette lists the actions of the current screen first, then those of the views and those on any job or node.
func (c controls) openPalette() {
	var here, elsewhere []keymap.Binding
	for _, group := range c.keys {
		for _, b := range group.Bindings {
			switch {
			case group.Unlisted || b.Help == "" || b.Help == paletteHelp:
			case b.Scope.Overlaps(c.top().Scope()):
				here = append(here, b.Actions()...)
			case b.On != keymap.OnNothing || c.viewWith(b) != "":
				elsewhere = append(elsewhere, b.Actions()...)
			}
		}
	}
	palette.Open(c, append(here, elsewhere...), performer{c, c.top()})
}

// viewWith returns the first view in which a key applies, or "".
func (c controls) viewWith(b keymap.Binding) View {
	views := Views()
	if i := slices.IndexFunc(views, func(v View) bool { return b.Scope.Overlaps(c.views[v].Scope()) }); i >= 0 {
		return views[i]
	}
	return ""
}

// subjectOf returns what a choice acts on. ok is false if the job or node that it names is gone.
func (p performer) subjectOf(choice palette.Choice) (s scoped, ok bool) {
	switch n, listed := p.mirror.Nodes[choice.Node]; {
	case choice.Node != "":
		return namedNode{node: n}, listed
	case choice.Job != 0:
		if j := p.mirror.Job(choice.Job); j != nil {
			return namedJob{job: *j}, true
		}
		return nil, false
	case choice.Action.On == keymap.OnNothing && !choice.Action.Scope.Overlaps(p.under.Scope()):
		return p.views[p.viewWith(choice.Action)], true
	}
	return p.under, true
}

// Preview implements palette.Performer.
func (p performer) Preview(choice palette.Choice) (preview palette.Preview) {
	subject, ok := p.subjectOf(choice)
	if !ok {
		return palette.Preview{Disabled: "it is no longer listed"}
	}
	p.aimed = subject
	defer func() { p.aimed = nil }()
	b := choice.Action
	j, hasJob := p.selectedJob()
	n, hasNode := p.selectedNode()
	switch {
	case b.On == keymap.OnJob && b.OnMarks && p.actsOnMarks():
		preview.Subject = "the marked jobs"
	case b.On == keymap.OnJob && hasJob:
		preview.Subject = "job " + j.Ref.String() + " " + j.Name
	case b.On == keymap.OnNode && hasNode:
		preview.Subject = n.Name
	}
	if preview.Disabled = p.disabledReason(b); preview.Disabled == "" && b.Command != nil {
		preview.Command = strings.TrimSpace("hecate " + b.Command())
	}
	return preview
}

// Perform implements palette.Performer.
func (p performer) Perform(choice palette.Choice) {
	subject, ok := p.subjectOf(choice)
	if !ok {
		screen.Say(p, style.Strong, "that is no longer listed")
		return
	}
	if view := p.viewWith(choice.Action); subject != scoped(p.under) && subject == scoped(p.views[view]) {
		p.switchView(view)
	}
	p.aimed = subject
	defer func() { p.aimed = nil }()
	p.runBinding(choice.Action)
}

func (c controls) copyCommand(p *palette.Palette) {
	if command := p.Command(); command != "" {
		screen.Copy(c, command)
		screen.Say(c, style.Plain, "sent to your clipboard: "+command)
	}
}

// namedJob and namedNode stand in for a screen on which that job or node is selected.
type (
	namedJob struct {
		job clientapi.Job
	}
	namedNode struct {
		node clientapi.Node
	}
)

func (n namedJob) SelectedJob() (clientapi.Job, bool)    { return n.job, true }
func (namedJob) Scope() keymap.Scope                     { return keymap.JobPage }
func (n namedNode) SelectedNode() (clientapi.Node, bool) { return n.node, true }
func (namedNode) Scope() keymap.Scope                    { return keymap.NodePage }
