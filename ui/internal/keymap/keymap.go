// Package keymap defines the types of the key table, and the help page that lists it. The table itself is in package
// ui.
package keymap

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/render/describe"
)

// Scope is a set of places where a key applies. A key applies if its scope overlaps that of the top screen.
type Scope int

// The places.
const (
	NodeList Scope = 1 << iota // the node list, while it has the focus
	JobList                    // the job list, while it has the focus
	Swarm                      // the Swarm view, whichever list has the focus
	Jobs                       // the Jobs view
	Triage
	Capacity
	GPUs
	NodePage
	JobPage
	TaskPage
	TextPage
	Log
	Help
	Form
	Prompt
	Question
	Palette
)

// Common sets of places.
const (
	Lists    = NodeList | JobList
	Pages    = NodePage | JobPage | TaskPage | TextPage | Log | Help
	Browsing = Lists | Triage | Capacity | GPUs | Pages
	Typing   = Form | Prompt | Palette
)

// Overlaps reports whether the two scopes have a place in common.
func (s Scope) Overlaps(other Scope) bool { return s&other != 0 }

// Subject is what an action applies to.
type Subject int

// The subjects.
const (
	OnNothing Subject = iota
	OnJob
	OnNode
)

// Binding is one row of the key table.
type Binding struct {
	// Keys are named as by tea.KeyMsg.String. The footer shows the first.
	Keys  []string
	Scope Scope
	// Hint is the label in the footer, and Help the line in the help. An empty one leaves the key out there.
	Hint, Help string
	// HintIn narrows where the footer lists the key. Zero means everywhere that it applies.
	HintIn Scope
	// Mutates marks a key that --read-only disables.
	Mutates bool
	// Disabled returns the reason why the key cannot be used now, or "". It may be nil.
	Disabled func() string
	Do       func()

	// On lets the palette apply the action to any job or node. OnMarks is set if it applies to the marked jobs, if any.
	On      Subject
	OnMarks bool
	// Names holds more words by which the palette finds the action.
	Names string
	// Command returns the arguments of the hecate command that does the same. It is nil if there is none.
	Command func() string
	// Sides is set for a key that toggles. The palette lists each side as an action of its own, so that a verb never does
	// its opposite.
	Sides []Side
}

// Side is one of the two things that a toggle does.
type Side struct {
	Names, Help string
	// Unless returns the reason why the key would not do this now, or "".
	Unless func() string
}

// Actions returns the binding or, for a toggle, a binding for each side.
func (b Binding) Actions() (actions []Binding) {
	for _, side := range b.Sides {
		action := b
		action.Hint, action.Names, action.Help, action.Sides = "", side.Names, side.Help, nil
		action.Disabled = func() string { return cmp.Or(b.Disabled(), side.Unless()) }
		actions = append(actions, action)
	}
	if actions == nil {
		return []Binding{b}
	}
	return actions
}

// Group is a section of the help.
type Group struct {
	Title    string
	Bindings []Binding
	// Unlisted leaves the group out of the palette.
	Unlisted bool
}

// Rows pairs the names of the group's keys, separated by spaces, with their help.
func (g Group) Rows() (rows describe.Rows) {
	for _, b := range g.Bindings {
		names := slices.Clone(b.Keys)
		if i := slices.Index(names, " "); i >= 0 {
			names[i] = "space"
		}
		rows.Add(strings.Join(names, " "), b.Help)
	}
	return rows
}

// Table lists every key. If two bindings match a key, the first wins.
type Table []Group

// In returns the bindings that apply in a scope, in the table's order.
func (t Table) In(scope Scope) (bindings []Binding) {
	for _, group := range t {
		for _, b := range group.Bindings {
			if b.Scope.Overlaps(scope) {
				bindings = append(bindings, b)
			}
		}
	}
	return bindings
}

// Find returns the binding of a key in a scope.
func (t Table) Find(scope Scope, key string) (Binding, bool) {
	for _, b := range t.In(scope) {
		if slices.Contains(b.Keys, key) {
			return b, true
		}
	}
	return Binding{}, false
}
