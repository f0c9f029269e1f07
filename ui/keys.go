package ui

import (
	"strconv"

	"hecate/ui/internal/dialog"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/palette"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/submit"
)

// controls says what each key does. The console knows it only through the key table.
type controls struct {
	*console
	*selection
}

func newControls(c *console) controls {
	return controls{c, &selection{host: c, shown: c.top, jobList: c.jobs}}
}

// keyTable lists every key. It drives dispatch, the footer, the help and docs/keys.md, which `go test ./ui -update`
// regenerates.
func (c controls) keyTable() keymap.Table {
	return keymap.Table{
		{Title: "Findings", Bindings: c.findingKeys()},
		{Title: "GPUs", Bindings: c.cardKeys()},
		{Title: "Jobs", Bindings: append(c.jobKeys(), c.queueKeys()...)},
		{Title: "An array's tasks", Bindings: c.taskKeys()},
		{Title: "Nodes", Bindings: c.nodeKeys()},
		{Title: "Capacity", Bindings: c.capacityKeys()},
		{Title: "A log", Bindings: c.logKeys()},
		{Title: "Shells and ports", Bindings: c.shellKeys()},
		{Title: "Forms and questions", Bindings: c.formKeys(), Unlisted: true},
		{Title: "Moving", Bindings: c.movingKeys(), Unlisted: true},
		{Title: "Getting around", Bindings: append(c.viewKeys(), c.generalKeys()...)},
	}
}

const paletteHelp = "the palette: find any action, node or job, and see its command line"

func keys(names ...string) []string { return names }

func (c controls) formKeys() []keymap.Binding {
	return []keymap.Binding{
		{
			Keys: keys("enter"), Scope: keymap.Form, Hint: "submit", Help: "submit the job",
			Do: onTop(c, (*submit.Form).Submit),
		},
		{
			Keys: keys("tab"), Scope: keymap.Form, Hint: "next field", Help: "accept the completion and go to the next field",
			Do: onTop(c, (*submit.Form).NextField),
		},
		{
			Keys: keys("shift+tab"), Scope: keymap.Form, Help: "go to the previous field",
			Do: onTop(c, (*submit.Form).PreviousField),
		},
		{
			Keys: keys("up"), Scope: keymap.Form, Hint: "earlier",
			Help: "show an earlier command, or the field's previous choice",
			Do:   onTop(c, (*submit.Form).PreviousChoice),
		},
		{
			Keys: keys("down"), Scope: keymap.Form, Help: "show a later command, or the field's next choice",
			Do: onTop(c, (*submit.Form).NextChoice),
		},
		{
			Keys: keys("enter"), Scope: keymap.Prompt, Hint: "done", Help: "accept what is typed",
			Do: onTop(c, (*dialog.Prompt).Accept),
		},
		{
			Keys: keys("enter"), Scope: keymap.Palette, Hint: "do it", Help: "in the palette, do what is selected",
			Do: onTop(c, (*palette.Palette).Accept),
		},
		{Keys: keys("down", "tab", "ctrl+n"), Scope: keymap.Palette, Help: "select the next match", Do: func() { c.scroll(+1) }},
		{
			Keys: keys("up", "shift+tab", "ctrl+p"), Scope: keymap.Palette, Help: "select the match before",
			Do: func() { c.scroll(-1) },
		},
		{
			Keys: keys("ctrl+y"), Scope: keymap.Palette, Hint: "copy command", Help: "copy its command line",
			Do: onTop(c, c.copyCommand),
		},
		{
			Keys: keys("y", "Y"), Scope: keymap.Question, Hint: "yes", Help: "answer yes",
			Do: onTop(c, (*dialog.Question).Yes),
		},
		{Keys: keys("n", "N", "enter", "q"), Scope: keymap.Question, Hint: "no", Help: "answer no", Do: c.back},
	}
}

// viewKeys gives each view a number key.
func (c controls) viewKeys() (bindings []keymap.Binding) {
	for i, view := range Views() {
		bindings = append(bindings, keymap.Binding{
			Keys: keys(strconv.Itoa(i + 1)), Scope: keymap.Browsing, Help: "the " + view.title() + " view",
			Do: func() { c.switchView(view) }, Names: string(view), Command: command("--view " + string(view)),
		})
	}
	return bindings
}

func (c controls) movingKeys() []keymap.Binding {
	const filtered = keymap.Lists | keymap.Triage | keymap.GPUs
	return []keymap.Binding{
		{
			Keys: keys("tab", "shift+tab"), Scope: keymap.Swarm, Hint: "pane", Help: "switch between nodes and jobs",
			Do: c.swarm.SwitchFocus,
		},
		{Keys: keys("j", "down"), Scope: keymap.Browsing, Help: "move down", Do: func() { c.scroll(+1) }},
		{Keys: keys("k", "up"), Scope: keymap.Browsing, Help: "move up", Do: func() { c.scroll(-1) }},
		{Keys: keys("pgdown", " "), Scope: keymap.Browsing, Help: "a page down", Do: func() { c.scroll(c.pageRows()) }},
		{Keys: keys("pgup"), Scope: keymap.Browsing, Help: "a page up", Do: func() { c.scroll(-c.pageRows()) }},
		{Keys: keys("g", "home"), Scope: keymap.Browsing, Help: "go to the top", Do: func() { c.scroll(screen.ToTop) }},
		{
			Keys: keys("G", "end"), Scope: keymap.Browsing, Help: "go to the end; in a log, follow it",
			Do: func() { c.scroll(screen.ToEnd) },
		},
		{Keys: keys("/"), Scope: filtered, Hint: "filter", Help: "filter the list", Do: c.editFilter},
		{
			Keys: keys("esc"), Scope: keymap.Pages | keymap.Typing | keymap.Question, Hint: "back", Help: "go back one step",
			Do: c.back,
		},
		{
			Keys: keys("esc"), Scope: filtered, Help: "clear the marks, the filter or the last message",
			Do: c.clearOneThing,
		},
	}
}

func (c controls) generalKeys() []keymap.Binding {
	return []keymap.Binding{
		{Keys: keys("M"), Scope: keymap.Browsing, Help: "turn the mouse off, or on", Do: c.toggleMouse},
		{
			Keys: keys("E"), Scope: keymap.Browsing, Help: "edit the routing table with $EDITOR",
			Mutates: true, Do: c.editTable,
			Command: command("edit"),
		},
		{Keys: keys("ctrl+l"), Scope: keymap.Browsing, Help: "redraw the screen", Do: c.terminal.Reset},
		{Keys: keys("ctrl+c"), Scope: keymap.Typing | keymap.Question, Do: c.back},
		{Keys: keys(":"), Scope: keymap.Browsing, Hint: "find", Help: paletteHelp, Do: c.openPalette},
		{Keys: keys("?"), Scope: keymap.Browsing &^ keymap.Help, Hint: "help", Help: "this help", Do: c.openHelp},
		{Keys: keys("?"), Scope: keymap.Help, Do: c.back},
		{Keys: keys("q", "ctrl+c"), Scope: keymap.Browsing, Hint: "quit", Help: "quit; jobs keep running", Do: c.quit},
	}
}
