package sbatch

import (
	"fmt"
	"strings"

	"hecate/internal/render/text"
)

// word is one word of a directive.
type word struct {
	text string
	line int
}

// nearDirective matches a line that looks like a directive, even if it is indented or in lower case.
var nearDirective = text.NewPattern(`(?i)^\s*#\s*SBATCH\s+-`)

// scan returns the words of the directives that Slurm would read. It adds a notice for each line that Slurm would
// silently ignore, and sets s.Batch if the script is meant for Slurm.
func (s *Script) scan(script string) (all []word, err error) {
	number := 0
	commandAt := 0 // the line of the first command
	for line := range strings.Lines(script) {
		number++
		rest, isDirective := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#SBATCH")
		trimmed := strings.TrimSpace(line)
		switch {
		case isDirective && commandAt > 0:
			s.notice(number, "this directive is ignored, as Slurm would ignore it: "+
				"it comes after the command on line %d", commandAt)
		case isDirective:
			s.Batch = true
			split, err := splitWords(rest)
			if err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			for _, w := range split {
				all = append(all, word{w, number})
			}
		case nearDirective().MatchString(line) && !strings.HasPrefix(trimmed, "# "): // "# SBATCH" is commented out
			s.Batch = true
			s.notice(number, "this line is ignored, as Slurm would ignore it: "+
				"a directive begins with #SBATCH, in capitals and unindented")
		case commandAt == 0 && (strings.HasPrefix(line, "#PBS ") || strings.HasPrefix(line, "#BSUB ")):
			s.notice(number, "this line is ignored: hecate reads only #SBATCH directives")
		case commandAt == 0 && trimmed != "" && trimmed[0] != '#':
			commandAt = number
		}
	}
	return all, nil
}

// splitWords splits a directive by sbatch's rules, which differ from a shell's: nothing is expanded, # starts a comment
// even inside a word, and a backslash does not escape a space.
func splitWords(line string) (words []string, err error) {
	var current []byte
	var quote byte
	inWord := false
	for i := 0; i < len(line) && (quote != 0 || line[i] != '#'); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			if line[i+1] != ' ' || quote != 0 {
				i++
				current = append(current, line[i])
				inWord = true
			}
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
			inWord = true
		case c == quote:
			quote = 0
		case quote != 0 || c != ' ' && c != '\t':
			current = append(current, c)
			inWord = true
		case inWord:
			words = append(words, string(current))
			current, inWord = nil, false
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("a %c is not closed", quote)
	}
	if inWord {
		words = append(words, string(current))
	}
	return words, nil
}
