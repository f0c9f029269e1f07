package tablefile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/route"
)

// Move describes how a table must change to serve the queue on a server.
type Move struct {
	// Host is the server's name in its own queue, and Selves are the names by which the table knows it.
	Host   string
	Selves []string
	// SSH holds new ssh lines, by node.
	SSH map[string]string
}

var (
	sshLine     = text.NewPattern(`(?i)^(\s*ssh\s*=\s*)("[^"]*"|'[^']*')`)
	sectionLine = text.NewPattern(`^\s*\[`)
	keyLine     = text.NewPattern(`^\s*(\w+)\s*=`)
)

// Apply returns the changed table, with its comments and layout kept. The server's ssh line becomes a comment, since
// it does not log in to itself.
func (m Move) Apply(path string, data []byte) ([]byte, error) {
	table, err := route.ParseTable(path, data)
	if err != nil {
		return nil, err
	}
	decoded, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	lines := slices.Collect(strings.Lines(string(decoded)))
	for name, dest := range m.SSH {
		replaceSSH(lines, table.Nodes[name], "${1}"+strconv.Quote(dest))
	}
	others := slices.DeleteFunc(slices.Clone(m.Selves), func(name string) bool { return name == m.Host })
	for _, name := range m.Selves {
		replaceSSH(lines, table.Nodes[name], "# $0")
	}
	for _, name := range others {
		rename(lines, name, m.Host)
	}
	moved := []byte(strings.Join(lines, ""))
	result, err := route.ParseTable(path, moved)
	for _, name := range others {
		if err != nil || result.Nodes[name] != nil {
			return nil, fmt.Errorf("%s is called %s in its own queue, and could not be renamed in %s; rename it there",
				name, m.Host, path)
		}
	}
	return moved, err
}

// replaceSSH replaces the ssh line of a section, which may be nil, by the expansion of template.
func replaceSSH(lines []string, section *route.NodeEntry, template string) {
	if section == nil {
		return
	}
	for i := section.Line; i < len(lines) && !sectionLine().MatchString(lines[i]); i++ {
		lines[i] = sshLine().ReplaceAllString(lines[i], template)
	}
}

// rename changes a node's name in the headers of its sections, and in the keys that name nodes.
func rename(lines []string, from, to string) {
	name := regexp.QuoteMeta(from)
	header := regexp.MustCompile(`(?i)^(\s*\[\s*node\s*\.\s*["']?)` + name + `(["']?\s*[.\]])`)
	value := regexp.MustCompile(`(?i)(["',]\s*)` + name + `(\s*["',])`)
	namesNodes := false // it stays set over the lines of a list
	for i, line := range lines {
		if key := keyLine().FindStringSubmatch(line); key != nil {
			namesNodes = slices.Contains([]string{"node", "prefer", "exclude"}, strings.ToLower(key[1]))
		}
		if sectionLine().MatchString(line) {
			lines[i] = header.ReplaceAllString(line, "${1}"+to+"${2}")
		} else if namesNodes {
			lines[i] = value.ReplaceAllString(line, "${1}"+to+"${2}")
		}
	}
}
