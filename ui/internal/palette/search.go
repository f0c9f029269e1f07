package palette

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/job"
	"hecate/ui/internal/keymap"
	"hecate/ui/internal/mirror"
	"hecate/ui/internal/widget"
)

// maxTargets bounds the nodes, and the jobs, that are combined with actions.
const maxTargets = 30

// Choice is an action. It applies to Node or Job if one is set, and otherwise to whatever is selected on the screen.
type Choice struct {
	Action keymap.Binding
	Node   string
	Job    job.ID

	score int
}

// scores holds how well each word of the query matches some text.
type scores []match

// search ranks the choices in which every word matches the action or its target. It leaves out those that are not
// possible, unless the words name the action.
func search(typed string, actions []keymap.Binding, swarm *mirror.Mirror, possible func(Choice) bool) []Choice {
	words := widget.ParseFilter(typed)
	byAction := make([]scores, len(actions))
	var choices []Choice
	for i, action := range actions {
		byAction[i] = actionScores(words, action)
		if total, all := byAction[i].combined(nil); all && (len(words) > 0 || possible(Choice{Action: action})) {
			choices = append(choices, Choice{Action: action, score: total + 2})
		}
	}
	for _, kind := range []keymap.Subject{keymap.OnNode, keymap.OnJob} {
		// A word that no action of this kind matches must match the target.
		required := make([]bool, len(words))
		for w := range words {
			required[w] = true
			for i, action := range actions {
				required[w] = required[w] && (action.On != kind || byAction[i][w] == none)
			}
		}
		for _, t := range findTargets(kind, words, required, swarm) {
			choices = append(choices, t.choices(kind, actions, byAction, possible)...)
		}
	}
	for i := range choices {
		if !possible(choices[i]) {
			choices[i].score -= 2
		}
	}
	slices.SortStableFunc(choices, func(a, b Choice) int { return cmp.Compare(b.score, a.score) })
	return choices
}

// actionScores prefers a match in the action's names to one in its help.
func actionScores(words []string, action keymap.Binding) scores {
	s := score(words, strings.ToLower(action.Hint+" "+action.Names))
	for w, inHelp := range score(words, strings.ToLower(action.Help)) {
		s[w] = max(s[w], min(inHelp, prefix))
	}
	return s
}

// combined adds up each word's better match, and reports whether every word has one. other may be nil.
func (s scores) combined(other scores) (total int, all bool) {
	for w, best := range s {
		if other != nil {
			best = max(best, other[w])
		}
		if best == none {
			return 0, false
		}
		total += 4 * int(best)
	}
	return total, true
}

// target is a node or a job that some words match.
type target struct {
	Choice
	scores scores
}

// choices combines a target with the actions of its kind. If the words name none, the one that enter does comes first.
func (t target) choices(kind keymap.Subject, actions []keymap.Binding, byAction []scores, possible func(Choice) bool) (all []Choice) {
	alone, _ := t.scores.combined(nil)
	for i, action := range actions {
		total, matches := t.scores.combined(byAction[i])
		byActionAlone, _ := byAction[i].combined(nil)
		if action.On != kind || !matches || total <= byActionAlone && alone < total {
			continue
		}
		choice := Choice{Action: action, Node: t.Node, Job: t.Job, score: total}
		if named := total > alone; !named && action.Keys[0] != "enter" {
			if choice.score -= 3; !possible(choice) {
				continue
			}
		}
		all = append(all, choice)
	}
	return all
}

// findTargets returns the best nodes or the newest jobs that match some word, and all those that are required.
func findTargets(kind keymap.Subject, words []string, required []bool, swarm *mirror.Mirror) (found []target) {
	consider := func(c Choice, searchText string) {
		for w, word := range words { // most fail here, and cheaply
			if required[w] && !isSubsequence(word, searchText) {
				return
			}
		}
		s := score(words, searchText)
		for w := range words {
			if required[w] && s[w] == none {
				return
			}
		}
		if slices.Contains(required, true) || slices.Max(s) >= prefix {
			c.score = int(slices.Max(s))
			found = append(found, target{c, s})
		}
	}
	if len(words) == 0 {
		return nil
	}
	if kind == keymap.OnNode {
		for _, name := range slices.Sorted(maps.Keys(swarm.Nodes)) {
			consider(Choice{Node: name}, strings.ToLower(name))
		}
		slices.SortStableFunc(found, func(a, b target) int { return b.score - a.score })
		return found[:min(len(found), maxTargets)]
	}
	byID := map[job.ID]bool{}
	for _, word := range words { // an old job is found by its id, however many newer ones match
		if number, err := strconv.ParseInt(word, 10, 64); err == nil && swarm.Job(job.ID(number)) != nil && !byID[job.ID(number)] {
			byID[job.ID(number)] = true
			consider(Choice{Job: job.ID(number)}, (&mirror.Entry{Job: *swarm.Job(job.ID(number))}).SearchText())
		}
	}
	for _, entry := range swarm.NewestFirst() {
		if len(found) >= maxTargets {
			break
		}
		if !byID[entry.Ref.Job] {
			consider(Choice{Job: entry.Ref.Job}, entry.SearchText())
		}
	}
	return found
}
