package array

import (
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

// Apply returns argv with each {NAME} replaced by its value. A value is always one argument, and never code.
func (p Params) Apply(argv []string) []string {
	if len(p) == 0 {
		return argv
	}
	script, applied := shellScriptIndex(argv), make([]string, len(argv))
	for i, word := range argv {
		if script > 0 && i == script {
			applied[i] = p.ApplyToScript(word)
		} else {
			applied[i] = p.ApplyToWord(word)
		}
	}
	return applied
}

// ApplyToWord replaces each {NAME} in a word with its value. It leaves ${NAME} alone.
func (p Params) ApplyToWord(word string) string {
	var pairs []string
	for _, param := range p {
		pairs = append(pairs, "${"+param.Name+"}", "${"+param.Name+"}", "{"+param.Name+"}", param.Value)
	}
	return strings.NewReplacer(pairs...).Replace(word)
}

// ApplyToScript replaces each {NAME} in a shell script with a reference to a variable, which the script first sets.
func (p Params) ApplyToScript(script string) string {
	references, assignments := map[string]string{}, ""
	for i, param := range p {
		if placeholder := "{" + param.Name + "}"; strings.Contains(script, placeholder) {
			variable := "hecate_param" + strconv.Itoa(i)
			references[placeholder] = "${" + variable + "}"
			assignments += variable + "=" + text.Quote(param.Value) + "; "
		}
	}
	return assignments + substitute(script, references)
}

// Variables returns "HECATE_PARAM_NAME=value" for each parameter. If an earlier parameter has taken NAME, the
// column's number stands for it.
func (p Params) Variables() (env []string) {
	var taken []string
	for i, param := range p {
		name := text.VariableName(param.Name)
		if slices.Contains(taken, name) {
			name = strconv.Itoa(i + 1)
		}
		taken = append(taken, name)
		env = append(env, "HECATE_PARAM_"+name+"="+param.Value)
	}
	return env
}

// SpellAs gives each name the letter case that its placeholder has in a command, and returns the names that have no
// placeholder there.
func (g *Grid) SpellAs(command string) (unused []string) {
	for i, name := range g.Names {
		if strings.Contains(command, "{"+name+"}") {
			continue
		}
		unused = append(unused, name)
		for _, after := range strings.Split(command, "{")[1:] {
			if typed, _, closed := strings.Cut(after, "}"); closed && strings.EqualFold(typed, name) {
				g.Names[i], unused = typed, unused[:len(unused)-1]
				break
			}
		}
	}
	return unused
}
