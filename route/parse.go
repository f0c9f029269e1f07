package route

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"hecate/internal/render/text"
	"hecate/route/internal/tomlwalk"
)

// ParseTable parses a routing.toml. An error begins "FILE:LINE:" and names the cause.
func ParseTable(file string, data []byte) (*Table, error) { return parseTable(file, data, false) }

// ParseStoredTable parses a table that an earlier version accepted. Unlike ParseTable, it accepts sensitive paths
// that can never match, so that the table's nodes and types stay in force until the user corrects those paths.
func ParseStoredTable(file string, data []byte) (*Table, error) { return parseTable(file, data, true) }

func parseTable(file string, data []byte, lenient bool) (*Table, error) {
	p := parser{table: DefaultTable(), lineOf: map[string]int{}, lenient: lenient}
	err := p.parse(data)
	if located, ok := errors.AsType[*tomlwalk.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", file, located.Line, located.Cause)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return p.table, nil
}

type parser struct {
	table   *Table
	lineOf  map[string]int // the line of each key that has been set, by its lower-case path
	lenient bool           // accept sensitive paths that can never match
}

// section is the part of the table that an entry belongs to.
type section struct {
	name string // as in "node.mac.slurm"
	keys map[string]setter
	rest []string // the entry's path within the section; empty for the section's header
}

func (p *parser) parse(data []byte) error {
	data, err := text.Decode(data)
	if err != nil {
		return err
	}
	entries, err := tomlwalk.Walk(data)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := p.apply(entry); err != nil {
			return atLine(entry.Line, err)
		}
	}
	return p.validate()
}

// atLine adds a line number to an error that does not have one yet.
func atLine(line int, err error) error {
	if _, located := errors.AsType[*tomlwalk.Error](err); located {
		return err
	}
	return &tomlwalk.Error{Line: line, Cause: err}
}

// validate checks the rules that involve more than one key.
func (p *parser) validate() error {
	if err := p.table.expandPools(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(p.table.Nodes)) {
		node := p.table.Nodes[name]
		if err := node.validate(); err != nil {
			return atLine(node.Line, fmt.Errorf("[node.%s]: %w", name, err))
		}
	}
	if guard := p.table.Guard; guard.Low >= guard.High {
		line := max(p.lineOf["guard.low"], p.lineOf["guard.high"])
		return atLine(line, fmt.Errorf("the guard's low (%g) must be below its high (%g)", guard.Low, guard.High))
	}
	return nil
}

func (n *NodeEntry) validate() error {
	isCluster := slices.Contains(n.Executors, Slurm)
	switch {
	case isCluster && slices.ContainsFunc(n.Executors, func(e Executor) bool { return e != Slurm }):
		return errors.New("a login host runs no jobs itself, so slurm must be its only executor")
	case !isCluster && (n.BurstAfter > 0 && !n.Power.Managed() || !reflect.ValueOf(n.Slurm).IsZero()):
		return errors.New(`burst_after and slurm are for a cluster; add executors = ["slurm"], or start for a rented node`)
	}
	return n.Power.validate(isCluster)
}

// apply stores one entry in the table.
func (p *parser) apply(entry tomlwalk.Entry) error {
	if len(entry.Path) == 1 && !entry.Table {
		return fmt.Errorf("%q is outside any section; put it under one such as [defaults] or [node.NAME]", entry.Path[0])
	}
	sec, err := p.findSection(entry)
	if err != nil || len(sec.rest) == 0 {
		return err
	}
	key := strings.ReplaceAll(strings.ToLower(sec.rest[0]), "-", "_")
	s, known := sec.keys[key]
	switch {
	case !known && entry.Table && strings.Contains(sec.name, "."):
		return fmt.Errorf(`[%s] has no section %q; a name with a dot goes in quotes`, sec.name, sec.rest[0])
	case !known:
		return fmt.Errorf("[%s]: %w", sec.name, text.Unknown("key", sec.rest[0], slices.Collect(maps.Keys(sec.keys))))
	case s.table && len(sec.rest) == 1 && entry.Table: // its keys follow as entries
		return nil
	case s.table && len(sec.rest) == 2 && !entry.Table && !entry.List:
		return s.set(sec.rest[1] + "=" + entry.Values[0].Text)
	case len(sec.rest) > 1 || entry.Table:
		return fmt.Errorf("%s takes a value, not a table", key)
	case entry.List && !s.list:
		return fmt.Errorf("%s takes one value, not a list", key)
	}
	return p.setKey(sec, key, entry)
}

func (p *parser) setKey(sec section, key string, entry tomlwalk.Entry) error {
	path := sec.name + "." + key
	if line := p.lineOf[path]; line != 0 {
		return fmt.Errorf("%s is already set on line %d", key, line)
	}
	p.lineOf[path] = entry.Line
	switch key { // these lists replace a default, so an empty list differs from an absent one
	case "executors":
		p.table.Nodes[strings.TrimPrefix(sec.name, "node.")].Executors = []Executor{}
	case "events":
		p.table.Notify.Events = nil
	}
	for _, value := range entry.Values {
		if err := sec.keys[key].set(value.Text); err != nil {
			return atLine(value.Line, fmt.Errorf("%s: %w", key, err))
		}
	}
	return nil
}

// findSection returns the section of an entry. It creates a node or a job type on first mention.
func (p *parser) findSection(entry tomlwalk.Entry) (section, error) {
	kind, err := text.OneOf("section", entry.Path[0], "defaults", "guard", "triage", "notify", "sensitive", "node", "job")
	if err != nil {
		return section{}, err
	}
	rest := entry.Path[1:]
	switch {
	case kind == "sensitive":
		return section{kind, map[string]setter{"paths": {list: true, set: p.addSensitivePath}}, rest}, nil
	case kind != "node" && kind != "job":
		return section{kind, p.table.keys()[kind], rest}, nil
	case len(rest) == 0:
		return section{name: kind}, nil
	case len(rest) == 1 && !entry.Table:
		return section{}, fmt.Errorf("%q belongs under [%s.NAME]", rest[0], kind)
	}
	name, err := ParseName(rest[0])
	if kind == "node" && strings.Contains(rest[0], "[") {
		name, err = parsePool(rest[0])
	}
	if err != nil {
		return section{}, err
	}
	if kind == "node" {
		return p.nodeSection(name, entry)
	}
	return p.jobSection(name, entry), nil
}

func (p *parser) nodeSection(name string, entry tomlwalk.Entry) (section, error) {
	if p.table.Nodes[name] == nil {
		p.table.Nodes[name] = &NodeEntry{Line: entry.Line}
	}
	node, rest := p.table.Nodes[name], entry.Path[2:]
	if len(rest) == 0 || !strings.EqualFold(rest[0], "slurm") {
		return section{"node." + name, node.keys(), rest}, nil
	}
	if len(rest) == 1 && !entry.Table {
		return section{}, errors.New(`slurm takes a table, as in slurm = { partition = "main" }`)
	}
	return section{"node." + name + ".slurm", node.Slurm.keys(), rest[1:]}, nil
}

func (p *parser) jobSection(name string, entry tomlwalk.Entry) section {
	if t := p.table.Types[name]; t == nil || t.Line == 0 { // the built-in default type has no line
		p.table.Types[name] = &Type{Line: entry.Line}
	}
	return section{"job." + name, p.table.Types[name].keys(), entry.Path[2:]}
}
