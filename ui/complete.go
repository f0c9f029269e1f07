package ui

import (
	"fmt"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/kballard/go-shellquote"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/route"
)

// choices lists what the focused field could hold.
func (f *form) choices() (choices []string) {
	m := &f.console.swarm
	switch f.fields[f.focus].key {
	case typeField:
		choices = slices.Clone(m.overview.Types)
	case "executor":
		choices = text.Strings([]route.Executor{route.SSH, route.Tmux, route.Slurm})
	case "node":
		for name, n := range m.nodes {
			if n.State != clientapi.Seen {
				choices = append(choices, name)
			}
		}
	case "needs":
		for _, n := range m.nodes {
			for _, tag := range n.Tags {
				choices = append(choices, text.Clean(tag))
			}
		}
	}
	slices.Sort(choices)
	return slices.Compact(choices)
}

// lastItem splits the focused field before the last item of its list.
func (f *form) lastItem() (before, item string) {
	value := f.fields[f.focus].input.Value()
	start := strings.LastIndexAny(value, ", !") + 1
	return value[:start], value[start:]
}

// completion returns the rest of the first choice that the typed text begins.
func (f *form) completion() string {
	_, typed := f.lastItem()
	for _, choice := range f.choices() {
		if rest, ok := strings.CutPrefix(choice, typed); ok && typed != "" {
			return rest
		}
	}
	return ""
}

func (f *form) complete() { f.set(f.fields[f.focus].key, f.value(f.fields[f.focus].key)) }

func (f *form) set(key route.Key, value string) {
	if input := f.field(key); input.Value() != value {
		input.SetValue(value)
		input.CursorEnd()
	}
}

// cycle steps through the earlier commands, or through a field's choices.
func (f *form) cycle(by int) tea.Cmd {
	if f.focus == 0 {
		f.recall(f.recalled - by)
	} else if choices := f.choices(); len(choices) > 0 {
		before, item := f.lastItem()
		at := slices.Index(choices, item)
		if at < 0 && by < 0 {
			at = 0
		}
		f.set(f.fields[f.focus].key, before+choices[(at+by+len(choices))%len(choices)])
	}
	return nil
}

func (f *form) recall(back int) {
	if back < 0 || back > len(f.recent) {
		return
	}
	if f.recalled == 0 {
		f.draft = [2]string{f.field(commandField).Value(), f.field(typeField).Value()}
	}
	values := f.draft
	if f.recalled = back; back > 0 {
		values = [2]string{f.recent[back-1].Command, f.recent[back-1].Type}
	}
	if values[1] == route.DefaultType {
		values[1] = ""
	}
	f.set(commandField, values[0])
	f.set(typeField, values[1])
}

// hint says what the focused field takes.
func (f *form) hint() string {
	key, choices := f.fields[f.focus].key, strings.Join(f.choices(), " ")
	switch key {
	case commandField:
		return "a line for sh, or a batch script"
	case flagsField:
		return "any other job flags, as in --name train --priority 5 --env K=V"
	case "needs":
		return strings.TrimSuffix("ram>=8, cmd:go, os:linux, or a tag: "+choices, ": ")
	}
	options := route.AllOptions()
	if i := slices.IndexFunc(options, func(o route.Option) bool { return o.Key == key }); choices == "" && i >= 0 {
		return options[i].Help
	}
	return "one of: " + choices
}

// parseFlags reads job flags as they would be typed at a shell.
func parseFlags(line string) (settings []route.Setting, err error) {
	words, err := shellquote.Split(line)
	if err != nil {
		return nil, fmt.Errorf("flags: %s", strings.ToLower(err.Error()))
	}
	options := route.AllOptions()
	for ; len(words) > 0; words = words[1:] {
		flag, isFlag := strings.CutPrefix(words[0], "--")
		name, value, hasValue := strings.Cut(flag, "=")
		key := route.Key(strings.ReplaceAll(name, "-", "_"))
		isSwitch := slices.ContainsFunc(options, func(o route.Option) bool { return o.Key == key && o.Value == "" })
		switch {
		case !isFlag:
			return nil, fmt.Errorf("flags: %q is not a flag", words[0])
		case hasValue:
		case isSwitch:
			value = "true"
		case len(words) > 1:
			words, value = words[1:], words[1]
		}
		settings = append(settings, route.Setting{Key: key, Value: value})
	}
	return settings, nil
}
