package submit

import (
	"slices"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/route"
	"hecate/ui/internal/draw"
)

// choices returns the known values of the focused field, sorted.
func (f *Form) choices() (choices []string) {
	swarm := f.host.Swarm()
	switch f.focused() {
	case typeField:
		choices = slices.Clone(swarm.Overview.Types)
	case "python":
		choices = []string{"true", "false"}
	case "executor":
		choices = text.Strings([]route.Executor{route.SSH, route.Tmux, route.Slurm})
	case "node":
		for name, n := range swarm.Nodes {
			if n.State != clientapi.Seen {
				choices = append(choices, name)
			}
		}
	case "needs":
		for _, n := range swarm.Nodes {
			for _, tag := range n.Tags {
				choices = append(choices, text.Clean(tag))
			}
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

// splitLastItem splits the focused field, which may hold a list, in front of its last item.
func (f *Form) splitLastItem() (before, item string) {
	value := f.focusedInput().Value()
	start := strings.LastIndexAny(value, ", !") + 1
	return value[:start], value[start:]
}

// completion returns the rest of the first choice that starts with the item being typed.
func (f *Form) completion() string {
	_, typed := f.splitLastItem()
	if typed == "" {
		return ""
	}
	for _, choice := range f.choices() {
		if rest, ok := strings.CutPrefix(choice, typed); ok {
			return rest
		}
	}
	return ""
}

func (f *Form) acceptCompletion() { f.setValue(f.focused(), f.value(f.focused())) }

// PreviousChoice shows an older command in the command field, and the previous choice in any other field.
func (f *Form) PreviousChoice() { f.cycle(-1) }

// NextChoice shows a newer command in the command field, and the next choice in any other field.
func (f *Form) NextChoice() { f.cycle(+1) }

func (f *Form) cycle(step int) {
	if f.focused() == commandField {
		f.showHistory(f.historyPos - step)
		return
	}
	choices := f.choices()
	if len(choices) == 0 {
		return
	}
	before, item := f.splitLastItem()
	i := slices.Index(choices, item)
	if i < 0 && step < 0 {
		i = 0 // so that the step lands on the last choice
	}
	f.setValue(f.focused(), before+choices[(i+step+len(choices))%len(choices)])
}

// showHistory fills in the command and type of the job submitted pos jobs ago. Zero restores the user's own text.
func (f *Form) showHistory(pos int) {
	if pos < 0 || pos > len(f.history) {
		return
	}
	if f.historyPos == 0 {
		f.unsent = clientapi.Request{Command: f.inputs[commandField].Value(), Type: f.inputs[typeField].Value()}
	}
	f.historyPos = pos
	request := f.unsent
	if pos > 0 {
		request = f.history[pos-1]
	}
	f.setValue(commandField, request.Command)
	f.setValue(typeField, draw.When(request.Type != route.DefaultType, request.Type))
}

// hint says what the focused field takes.
func (f *Form) hint() string {
	key := f.focused()
	choices := strings.Join(f.choices(), " ")
	switch key {
	case commandField:
		return "a line for sh, or a batch script"
	case "python":
		return "true builds the project's Python environment on the node; or name its lock file"
	case flagsField:
		return "any other job flags, as in --name train --priority 5 --env K=V"
	case "needs":
		return strings.TrimSuffix("ram>=8, cmd:go, os:linux, or a tag: "+choices, ": ")
	}
	if option, ok := findOption(key); ok && choices == "" {
		return option.Help
	}
	return "one of: " + choices
}
