package ui

import (
	"slices"

	tea "github.com/charmbracelet/bubbletea"
)

// scope is a set of the places where a key applies.
type scope int

const (
	inNodes scope = 1 << iota
	inJobs
	inSwarm // either list, in the Swarm view
	inTriage
	inCapacity
	inNode
	inText
	inJob
	inTasks
	inLog
	inHelp
	inForm
	inPrompt
	inQuestion

	inLists  = inNodes | inJobs
	inPages  = inNode | inJob | inTasks | inLog | inHelp | inText
	browsing = inLists | inTriage | inCapacity | inPages
	typing   = inForm | inPrompt
)

// binding is one row of the key table, which drives dispatch, the footer and the help.
type binding struct {
	keys  []string
	scope scope
	// hint is its word in the footer, if it has one there.
	hint, help string
	// changes is set if --read-only disables it.
	changes bool
	// unless says why the key would do nothing now, or returns "".
	unless func(*console) string
	do     func(*console) tea.Cmd
}

func (b binding) name() string { return b.keys[0] }

// keyGroup is a section of the help.
type keyGroup struct {
	title    string
	bindings []binding
}

func keys(names ...string) []string { return names }

// quietly adapts an action that starts no command.
func quietly(do func(*console)) func(*console) tea.Cmd {
	return func(c *console) tea.Cmd {
		do(c)
		return nil
	}
}

func scrollBy(rows func(*console) int) func(*console) tea.Cmd {
	return quietly(func(c *console) {
		if s, ok := c.top().(scroller); ok {
			s.scroll(rows(c))
		}
	})
}

func rows(n int) func(*console) int  { return func(*console) int { return n } }
func pages(n int) func(*console) int { return func(c *console) int { return n * max(1, c.height-6) } }

// on adapts a method of the screen that the binding's scope implies.
func on[S screen](do func(S) tea.Cmd) func(*console) tea.Cmd {
	return func(c *console) tea.Cmd {
		if s, ok := c.top().(S); ok {
			return do(s)
		}
		return nil
	}
}

// far is more rows than anything has.
const far = 1 << 30

// keyTable lists every key. Where two rows match, the first wins.
func keyTable() []keyGroup {
	return []keyGroup{{"Findings", findingKeys()}, {"Jobs", jobKeys()}, {"Nodes", nodeKeys()}, {"Capacity", capacityKeys()}, {"A log", logKeys()}, {"Forms and questions", formKeys()}, {"Getting around", generalKeys()}}
}

func findingKeys() []binding {
	return []binding{
		{keys("enter"), inTriage, "", "the whole of a finding", false, noFinding, on((*triageView).openFinding)},
		{keys("a"), inTriage, "ack", "acknowledge it, or take that back", true, notOpen, on((*triageView).acknowledge)},
		{keys("z"), inTriage, "silence", "silence it for a time, or lift that", true, notOpen, on((*triageView).askSilence)},
		{keys("y"), inTriage, "copy", "copy an incident summary, as plain text", false, nil, on((*triageView).copyIncident)},
		{keys("t"), inTriage, "timeline", "the timeline: of 6 hours, a day, a week, or none", false, nil, on((*triageView).nextSpan)},
		{keys("u"), inTriage, "", "what could not be checked, and why", false, nil, on((*triageView).openUnchecked)},
	}
}

func jobKeys() []binding {
	const onJob = inJobs | inJob | inTasks | inLog
	return []binding{
		{keys("s"), inLists, "submit", "submit a job", true, nil, (*console).openForm},
		{keys("enter"), inJobs | inTasks | inLog, "details", "a job's details, with every node's verdict; an array's tasks", false, noJob, quietly((*console).openDetails)},
		{keys("l"), inLists | inJob | inTasks, "log", "its log", false, noJob, quietly((*console).openOutput)},
		{keys("i"), inTasks, "array", "among tasks, the details of their array", false, nil, on((*taskPage).openArray)},
		{keys("f"), inTasks, "which", "among tasks, list all, the unsuccessful or the running", false, nil, on((*taskPage).nextKind)},
		{keys("a"), onJob, "attach", "attach to it, if it runs in tmux; Ctrl-] detaches", true, notAttachable, (*console).attach},
		{keys("x"), onJob, "cancel", "cancel it (asks)", true, jobEnded, quietly((*console).askCancel)},
		{keys("R"), onJob, "retry", "run it again", true, jobNotEnded, (*console).retry},
		{keys("T"), onJob | inTriage, "sample", "sample it, and see where its time goes", false, nothingToSample, (*console).sample},
		{keys("F"), inJobs | inJob, "", "fetch its files into this directory, or deliver results that wait (asks)", true, noJob, quietly((*console).askFetch)},
		{keys("C"), inJobs | inJob, "", "delete its files and logs from its nodes (asks)", true, jobNotEnded, quietly((*console).askCleanJob)},
		{keys("+", "="), inJobs | inJob, "sooner", "raise its priority", true, jobNotQueued, reprioritise(+1)},
		{keys("-"), inJobs | inJob, "", "lower its priority", true, jobNotQueued, reprioritise(-1)},
		{keys("o"), inJobs, "order", "change the order of the list", false, nil, quietly(func(c *console) { c.jobs.nextOrder() })},
	}
}

func nodeKeys() []binding {
	const onNode = inNodes | inNode
	return []binding{
		{keys("enter"), inNodes, "details", "a node's whole profile and load", false, noNode, quietly((*console).openNode)},
		{keys("a"), onNode, "add", "add the machine that was seen, or any other", true, nil, (*console).addNode},
		{keys("L"), onNode | inTriage, "login", "log in to a node that needs a person", true, noLoginNeeded, (*console).login},
		{keys("D"), onNode | inSwarm | inTriage, "drain", "drain or resume it (asks)", true, notMember, quietly((*console).askDrain)},
		{keys("S"), onNode | inTriage, "shell", "open a shell on it", true, notMember, (*console).shell},
		{keys("!"), onNode | inTriage, "run", "run a command there; for a finding, the one that it advises", true, notMember, quietly((*console).askExec)},
		{keys("P"), onNode, "", "profile it again", true, notUp, (*console).reprofile},
		{keys("U"), onNode | inTriage, "", "the disk space that hecate takes there, by job", false, notUp, (*console).openDiskUse},
		{keys("C"), onNode | inTriage, "", "free its disk of caches and fetched results (asks)", true, notUp, quietly((*console).askClean)},
		{keys("X"), onNode, "", "remove it (asks)", true, notMember, quietly((*console).askRemove)},
	}
}

func capacityKeys() []binding {
	return []binding{
		{keys("w"), inCapacity, "window", "look further back", false, nil, on((*capacityView).nextWindow)},
		{keys("+", "="), inCapacity, "more load", "what if there were a tenth more load", false, noModel, suppose(+10, 0)},
		{keys("-"), inCapacity, "less", "or a tenth less", false, noModel, suppose(-10, 0)},
		{keys("]"), inCapacity, "add node", "what if there were one more node, of a middling size", false, noModel, suppose(0, +1)},
		{keys("["), inCapacity, "lose one", "or the largest were gone", false, noModel, suppose(0, -1)},
		{keys("esc"), inCapacity, "", "back to how things are", false, nil, on((*capacityView).forget)},
		{keys("enter"), inCapacity, "details", "all of a type's figures and plots", false, notLoaded, on((*capacityView).openDetails)},
		{keys("L"), inCapacity, "load test", "the present load test, or the last", false, noLoadTest, on((*capacityView).openLoadTest)},
	}
}

func logKeys() []binding {
	return []binding{
		{keys("/"), inLog, "search", "search all of it: up from its end, or down from where it is paused", false, nil, on((*logView).askSearch)},
		{keys("n"), inLog, "", "go to the match below", false, nil, on(func(l *logView) tea.Cmd { return l.seek(+1) })},
		{keys("N"), inLog, "", "go to the match above", false, nil, on(func(l *logView) tea.Cmd { return l.seek(-1) })},
		{keys("w"), inLog, "wrap", "wrap long lines, or cut them", false, nil, on((*logView).toggleWrap)},
	}
}

func formKeys() []binding {
	return []binding{
		{keys("enter"), inForm, "submit", "submit the job", false, nil, on((*form).submit)},
		{keys("tab"), inForm, "next field", "take the completion and go to the next field", false, nil, on(func(f *form) tea.Cmd { return f.move(+1) })},
		{keys("shift+tab"), inForm, "", "go to the field before", false, nil, on(func(f *form) tea.Cmd { return f.move(-1) })},
		{keys("up"), inForm, "earlier", "recall an earlier command, or offer another completion", false, nil, on(func(f *form) tea.Cmd { return f.cycle(-1) })},
		{keys("down"), inForm, "", "the other way", false, nil, on(func(f *form) tea.Cmd { return f.cycle(+1) })},
		{keys("enter"), inPrompt, "done", "accept what is typed", false, nil, on((*prompt).accept)},
		{keys("y", "Y"), inQuestion, "yes", "answer yes", false, nil, on((*question).yes)},
		{keys("n", "N", "enter", "q"), inQuestion, "no", "answer no", false, nil, quietly((*console).back)},
	}
}

func generalKeys() []binding {
	return []binding{
		{keys("1"), browsing, "", "the Swarm view", false, nil, quietly(func(c *console) { c.show(Swarm) })},
		{keys("2"), browsing, "", "the Jobs view", false, nil, quietly(func(c *console) { c.show(Jobs) })},
		{keys("3"), browsing, "", "the Triage view", false, nil, quietly(func(c *console) { c.show(Triage) })},
		{keys("4"), browsing, "", "the Capacity view", false, nil, quietly(func(c *console) { c.show(Capacity) })},
		{keys("tab", "shift+tab"), inSwarm, "pane", "switch between nodes and jobs", false, nil, on((*swarmView).switchPane)},
		{keys("j", "down"), browsing, "", "move down", false, nil, scrollBy(rows(+1))},
		{keys("k", "up"), browsing, "", "move up", false, nil, scrollBy(rows(-1))},
		{keys("pgdown", " "), browsing, "", "a page down", false, nil, scrollBy(pages(+1))},
		{keys("pgup"), browsing, "", "a page up", false, nil, scrollBy(pages(-1))},
		{keys("g", "home"), browsing, "", "go to the top", false, nil, scrollBy(rows(-far))},
		{keys("G", "end"), browsing, "", "go to the end; in a log, follow it", false, nil, scrollBy(rows(+far))},
		{keys("/"), inLists | inTriage, "filter", "filter the list", false, nil, quietly((*console).askFilter)},
		{keys("esc"), inPages | typing | inQuestion, "back", "go back one step", false, nil, quietly((*console).back)},
		{keys("esc"), inLists | inTriage, "", "clear the filter, or the last message", false, nil, quietly((*console).clear)},
		{keys("E"), browsing, "", "edit the table, with $EDITOR", true, nil, (*console).editTable},
		{keys("ctrl+l"), browsing, "", "draw the screen afresh", false, nil, quietly(func(c *console) { c.terminal.Resized() })},
		{keys("ctrl+c"), typing | inQuestion, "", "", false, nil, quietly((*console).back)},
		{keys("?"), browsing &^ inHelp, "help", "this help", false, nil, quietly((*console).openHelp)},
		{keys("?"), inHelp, "", "", false, nil, quietly((*console).back)},
		{keys("q", "ctrl+c"), browsing, "quit", "quit; jobs go on", false, nil, func(*console) tea.Cmd { return tea.Quit }},
	}
}

// bindings lists those that apply on the top screen.
func (c *console) bindings() (all []binding) {
	here := c.top().scope()
	for _, group := range keyTable() {
		for _, b := range group.bindings {
			if b.scope&here != 0 {
				all = append(all, b)
			}
		}
	}
	return all
}

// hindrance says why a key is disabled, or returns "".
func (c *console) hindrance(b binding) string {
	switch {
	case b.changes && c.readOnly:
		return "this console is read-only"
	case b.unless != nil:
		return b.unless(c)
	}
	return ""
}

// pressAll splits keys that arrived together, as they do on a slow link, up to
// where a text field takes the rest. A paste is never keys.
func (c *console) pressAll(msg tea.KeyMsg) tea.Cmd {
	if f, ok := c.top().(*form); ok && f.submitting && msg.Type != tea.KeyCtrlC {
		c.typedAhead = append(c.typedAhead, msg)
		return nil
	}
	var cmds []tea.Cmd
	for msg.Type == tea.KeyRunes && len(msg.Runes) > 1 && !msg.Paste && c.top().scope()&typing == 0 {
		cmds = append(cmds, c.press(tea.KeyMsg{Type: tea.KeyRunes, Runes: msg.Runes[:1], Alt: msg.Alt}))
		msg.Runes, msg.Alt = msg.Runes[1:], false
	}
	return tea.Batch(append(cmds, c.press(msg))...)
}

// replay presses the keys that came while a job was being submitted: they were meant for what follows.
func (c *console) replay() tea.Cmd {
	pending := c.typedAhead
	c.typedAhead = nil
	var cmds []tea.Cmd
	for _, msg := range pending {
		cmds = append(cmds, c.pressAll(msg))
	}
	return tea.Batch(cmds...)
}

func (c *console) press(msg tea.KeyMsg) tea.Cmd {
	field, isTypist := c.top().(typist)
	if msg.Alt && msg.Type == tea.KeyRunes && !isTypist { // Esc and a key, sent together
		msg.Alt = false
		return tea.Batch(c.press(tea.KeyMsg{Type: tea.KeyEsc}), c.press(msg))
	}
	if isText := msg.Type == tea.KeyRunes || msg.Type == tea.KeySpace; !msg.Paste && (!isText || !isTypist) {
		bindings := c.bindings()
		if i := slices.IndexFunc(bindings, func(b binding) bool { return slices.Contains(b.keys, msg.String()) }); i >= 0 {
			if why := c.hindrance(bindings[i]); why != "" {
				c.say(strong, why)
				return nil
			}
			return bindings[i].do(c)
		}
	}
	if isTypist {
		return field.typed(msg)
	}
	return nil
}

func (c *console) back() { c.dismiss(c.top()) }

func (c *console) clear() {
	if filter := c.filter(); *filter != "" {
		*filter = ""
	} else {
		c.status = message{}
	}
}
