package array

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// ApplyLines returns argv with {} replaced by the lines, each as one argument. A word that contains {} is repeated
// for each line. If no word contains it, the lines are appended. In the script of a shell's -c, {} becomes a
// reference to variables that hold the lines, so that the shell never parses a line as code.
func ApplyLines(argv, lines []string) (applied []string) {
	script := shellScriptIndex(argv)
	if script > 0 && (hasPlaceholder(argv[script]) || len(argv) == script+1) {
		return applyToScript(argv, script, lines)
	}
	if !slices.ContainsFunc(argv, hasPlaceholder) {
		return slices.Concat(argv, lines)
	}
	for _, word := range argv {
		if !hasPlaceholder(word) {
			applied = append(applied, word)
			continue
		}
		for _, line := range lines {
			applied = append(applied, strings.ReplaceAll(word, "{}", line))
		}
	}
	return applied
}

func hasPlaceholder(word string) bool { return strings.Contains(word, "{}") }

// shellScriptIndex returns the index of the script that argv passes to a shell with -c, or zero if there is none.
func shellScriptIndex(argv []string) int {
	inShell := false
	for i, word := range argv[:len(argv)-1] {
		isShortFlags := strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--")
		if inShell && isShortFlags && strings.HasSuffix(word, "c") {
			return i + 1
		}
		inShell = inShell || slices.Contains([]string{"sh", "bash", "dash", "zsh", "ksh"}, filepath.Base(word))
	}
	return 0
}

// applyToScript passes the lines to the shell script argv[index] as extra positional parameters. The script first
// copies them into variables, since a function or `shift` would hide the parameters.
func applyToScript(argv []string, index int, lines []string) []string {
	script, parameters := argv[index], argv[index+1:]
	if !hasPlaceholder(script) {
		script = strings.TrimRight(script, " \t\n") + " {}"
	}
	if len(parameters) == 0 {
		parameters = []string{"sh"} // $0
	}
	var assignments, references []string
	for i := range lines {
		name := fmt.Sprintf("hecate_item%d", i)
		assignments = append(assignments, fmt.Sprintf("%s=${%d};", name, len(parameters)+i))
		references = append(references, "${"+name+"}")
	}
	script = strings.Join(assignments, "") + " " + substitute(script, map[string]string{"{}": strings.Join(references, `" "`)})
	return slices.Concat(argv[:index], []string{script}, parameters, lines)
}

// substitute replaces each placeholder in a shell script, such as {}, with its reference in double quotes, whichever
// quotes surround the placeholder. It leaves the shell's own ${NAME} alone.
func substitute(script string, references map[string]string) string {
	var out strings.Builder
	var quote byte   // the quote that is open, or zero
	var outer []byte // for each open $(, the quote that was open before it
	for i := 0; i < len(script); i++ {
		start, placeholder := i, placeholderAt(script, i)
		switch c := script[i]; {
		case references[placeholder] != "":
			i += len(placeholder) - 1
			out.WriteString(doubleQuoted(references[placeholder], quote))
			continue
		case quote != '\'' && c == '\\':
			i = min(i+1, len(script)-1)
		case quote != '\'' && strings.HasPrefix(script[i:], "$("):
			i++
			outer = append(outer, quote)
			quote = 0
		case quote == 0 && c == ')' && len(outer) > 0:
			quote = outer[len(outer)-1]
			outer = outer[:len(outer)-1]
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == quote:
			quote = 0
		}
		out.WriteString(script[start : i+1])
	}
	return out.String()
}

// placeholderAt returns the text in braces that starts at an index of a script, or "".
func placeholderAt(script string, i int) string {
	if script[i] != '{' || strings.HasSuffix(script[:i], "$") && !strings.HasPrefix(script[i:], "{}") {
		return ""
	}
	return script[i : i+1+strings.IndexByte(script[i:], '}')]
}

// doubleQuoted returns shell text that puts s in double quotes, at a place where the given quote (or none) is open.
func doubleQuoted(s string, open byte) string {
	switch open {
	case '"':
		return s
	case '\'':
		return `'"` + s + `"'`
	default:
		return `"` + s + `"`
	}
}
