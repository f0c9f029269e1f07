package palette

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/job"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/mirror"
	"hecate/ui/internal/widget"
)

// The parts of a choice's score. The adjustments only order choices whose words match equally well.
const (
	pointsPerMatch = 4
	// onScreenBonus is for an action on what is selected, rather than on a node or job that the words name.
	onScreenBonus   = 2
	impossibleMalus = 2
	// unnamedMalus is for an action on a target that no word asks for, other than showing the target.
	unnamedMalus = 3
)

// Choice is an action. It applies to Node or Job if one is set, and otherwise to whatever is selected on the screen.
type Choice struct {
	Action keymap.Binding
	Node   string
	Job    job.ID

	score int
}

// query is what the user has typed, matched against the actions.
type query struct {
	words   []string
	actions []keymap.Binding
	// byAction is parallel to actions.
	byAction []scores
	possible func(Choice) bool
}

// search ranks the choices in which every word matches the action or its target. It leaves out those that are not
// possible, unless the words name the action.
func search(typed string, actions []keymap.Binding, swarm *mirror.Mirror, possible func(Choice) bool) (choices []Choice) {
	q := query{words: widget.ParseFilter(typed), actions: actions, possible: possible}
	for _, action := range actions {
		s := q.scoreAction(action)
		q.byAction = append(q.byAction, s)
		if total, all := s.combined(nil); all && (len(q.words) > 0 || possible(Choice{Action: action})) {
			choices = append(choices, Choice{Action: action, score: total + onScreenBonus})
		}
	}
	if len(q.words) == 0 {
		return choices
	}
	for _, t := range slices.Concat(q.finder(keymap.OnNode).nodes(swarm), q.finder(keymap.OnJob).jobs(swarm)) {
		choices = append(choices, q.choicesFor(t)...)
	}
	for i := range choices {
		if !possible(choices[i]) {
			choices[i].score -= impossibleMalus
		}
	}
	slices.SortStableFunc(choices, func(a, b Choice) int { return cmp.Compare(b.score, a.score) })
	return choices
}

// scoreAction prefers a match in the action's names to one in its help.
func (q query) scoreAction(action keymap.Binding) scores {
	s := score(q.words, strings.ToLower(action.Hint+" "+action.Names))
	for w, inHelp := range score(q.words, strings.ToLower(action.Help)) {
		s[w] = max(s[w], min(inHelp, prefix))
	}
	return s
}

// finder returns a finder for the targets of one kind. It requires the words that no action of that kind matches.
func (q query) finder(kind keymap.Subject) *finder {
	f := &finder{kind: kind, words: q.words}
	for w := range q.words {
		matched := false
		for i, action := range q.actions {
			matched = matched || action.On == kind && q.byAction[i][w] != none
		}
		if !matched {
			f.required = append(f.required, w)
		}
	}
	return f
}

// choicesFor combines a target with the actions of its kind.
func (q query) choicesFor(t target) (choices []Choice) {
	targetAlone, _ := t.scores.combined(nil)
	for i, action := range q.actions {
		total, matches := t.scores.combined(q.byAction[i])
		actionAlone, _ := q.byAction[i].combined(nil)
		targetAddsNothing := total == actionAlone && total > targetAlone
		if action.On != t.kind || !matches || targetAddsNothing {
			continue
		}
		choice := Choice{Action: action, Node: t.node, Job: t.job, score: total}
		if unnamed := total == targetAlone && action.Keys[0] != "enter"; unnamed {
			if choice.score -= unnamedMalus; !q.possible(choice) {
				continue
			}
		}
		choices = append(choices, choice)
	}
	return choices
}
