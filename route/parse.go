package route

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/ssh/sshdest"
	"hecate/route/internal/tomlwalk"
	"hecate/tiering"
)

// ParseTable reads a routing.toml. An error begins "FILE:LINE:" and names the cause.
func ParseTable(file string, data []byte) (*Table, error) { return parseTable(file, data, false) }

// ParseStoredTable reads a table that an earlier version accepted. It lets through the sensitive
// paths that ParseTable refuses, so that the table's nodes and types stay in force until those are corrected.
func ParseStoredTable(file string, data []byte) (*Table, error) { return parseTable(file, data, true) }

func parseTable(file string, data []byte, stored bool) (*Table, error) {
	p := parser{table: DefaultTable(), seen: map[string]int{}, stored: stored}
	err := p.parse(data)
	if located, ok := errors.AsType[*tomlwalk.Error](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", file, located.Line, located.Cause)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return p.table, nil
}

type parser struct {
	table  *Table
	seen   map[string]int // the line of each key, by its path in lower case
	stored bool           // as for ParseStoredTable
}

// setter stores one value of a key.
type setter struct {
	set  func(string) error
	list bool
}

func one(set func(string) error) setter  { return setter{set: set} }
func many(set func(string) error) setter { return setter{set: set, list: true} }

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
			if _, located := errors.AsType[*tomlwalk.Error](err); !located {
				err = &tomlwalk.Error{Line: entry.Line, Cause: err}
			}
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.table.Nodes)) {
		if err := p.table.Nodes[name].check(); err != nil {
			return &tomlwalk.Error{Line: p.table.Nodes[name].Line, Cause: fmt.Errorf("[node.%s]: %w", name, err)}
		}
	}
	if guard := p.table.Guard; guard.Low >= guard.High {
		line := max(p.seen["guard.low"], p.seen["guard.high"])
		return &tomlwalk.Error{Line: line, Cause: fmt.Errorf("the guard's low (%g) must be below its high (%g)", guard.Low, guard.High)}
	}
	return nil
}

func (p *parser) apply(entry tomlwalk.Entry) error {
	if len(entry.Path) == 1 && !entry.Table {
		return fmt.Errorf("%q is outside any section; put it under one such as [defaults] or [node.NAME]", entry.Path[0])
	}
	section, keys, rest, err := p.section(entry)
	if err != nil || len(rest) == 0 {
		return err
	}
	key := strings.ReplaceAll(strings.ToLower(rest[0]), "-", "_")
	s, ok := keys[key]
	switch {
	case !ok && entry.Table && strings.Contains(section, "."):
		return fmt.Errorf(`[%s] has no section %q; a name with a dot goes in quotes`, section, rest[0])
	case !ok:
		return fmt.Errorf("[%s]: %w", section, text.Unknown("key", rest[0], slices.Collect(maps.Keys(keys))))
	case key == "env" && len(rest) == 1 && entry.Table:
		return nil
	case key == "env" && len(rest) == 2 && !entry.Table && !entry.List:
		return s.set(rest[1] + "=" + entry.Values[0].Text)
	case len(rest) > 1 || entry.Table:
		return fmt.Errorf("%s takes a value, not a table", key)
	case entry.List && !s.list:
		return fmt.Errorf("%s takes one value, not a list", key)
	case p.seen[section+"."+key] != 0:
		return fmt.Errorf("%s is already set on line %d", key, p.seen[section+"."+key])
	}
	p.seen[section+"."+key] = entry.Line
	switch key { // these lists replace a default, so an empty one is not the same as none
	case "executors":
		p.table.Nodes[strings.TrimPrefix(section, "node.")].Executors = []Executor{}
	case "events":
		p.table.Notify.Events = nil
	}
	for _, value := range entry.Values {
		if err := s.set(value.Text); err != nil {
			return &tomlwalk.Error{Line: value.Line, Cause: fmt.Errorf("%s: %w", key, err)}
		}
	}
	return nil
}

// section returns the section that an entry is in, its keys, and the rest of the entry's path.
func (p *parser) section(entry tomlwalk.Entry) (name string, keys map[string]setter, rest []string, err error) {
	kind, err := text.OneOf("section", entry.Path[0], "defaults", "guard", "triage", "notify", "sensitive", "node", "job")
	switch rest = entry.Path[1:]; {
	case err != nil:
		return "", nil, nil, err
	case kind == "sensitive":
		return kind, map[string]setter{"paths": many(p.addSensitivePath)}, rest, nil
	case kind != "node" && kind != "job":
		return kind, p.table.keys()[kind], rest, nil
	case len(rest) == 0:
		return kind, nil, nil, nil
	case len(rest) == 1 && !entry.Table:
		return "", nil, nil, fmt.Errorf("%q belongs under [%s.NAME]", rest[0], kind)
	}
	if name, err = ParseName(rest[0]); err != nil {
		return "", nil, nil, err
	}
	if kind == "node" {
		if p.table.Nodes[name] == nil {
			p.table.Nodes[name] = &NodeEntry{Line: entry.Line}
		}
		if len(rest) > 1 && strings.EqualFold(rest[1], "slurm") {
			if len(rest) == 2 && !entry.Table {
				return "", nil, nil, errors.New(`slurm takes a table, as in slurm = { partition = "main" }`)
			}
			return "node." + name + ".slurm", p.table.Nodes[name].Slurm.keys(), rest[2:], nil
		}
		return "node." + name, p.table.Nodes[name].keys(), rest[1:], nil
	}
	if t := p.table.Types[name]; t == nil || t.Line == 0 {
		p.table.Types[name] = &Type{Line: entry.Line}
	}
	return "job." + name, p.table.Types[name].keys(), rest[1:], nil
}

func (t *Table) keys() map[string]map[string]setter {
	return map[string]map[string]setter{
		"defaults": {
			"history_min_runs": one(func(s string) error { return put(&t.HistoryMinRuns)(integer(s, 1, MaxHistory)) }),
			"max_queued":       one(func(s string) error { return put(&t.MaxQueued)(integer(s, 0, 1e7)) }),
			"discovery":        one(func(s string) error { return put(&t.Discovery)(boolean(s)) }),
			"gpu_ids":          one(func(s string) error { return put(&t.GPUIDs)(text.OneOf("value", s, ByIndex, ByUUID)) }),
			"tiers": one(func(s string) error {
				return put(&t.Tiers)(text.OneOf("method", s, tiering.Thresholds, tiering.Fleet))
			}),
			"mem_free_min_pct": one(func(s string) error {
				percent, err := number(s, 100)
				return put(&t.MemFreeMin)(percent/100, err)
			}),
		},
		"guard": {
			"enabled": one(func(s string) error { return put(&t.Guard.Enabled)(boolean(s)) }),
			"high":    one(func(s string) error { return put(&t.Guard.High)(number(s, 1)) }),
			"low":     one(func(s string) error { return put(&t.Guard.Low)(number(s, 1)) }),
		},
		"triage": {
			"auto_drain":  one(func(s string) error { return put(&t.Triage.AutoDrain)(boolean(s)) }),
			"drain_after": one(func(s string) error { return put(&t.Triage.DrainAfter)(integer(s, 2, 100)) }),
			"probe_after": one(func(s string) error { return put(&t.Triage.ProbeAfter)(units.ParseDuration(s)) }),
			"stall_after": one(func(s string) error { return put(&t.Triage.StallAfter)(units.ParseDuration(s)) }),
		},
		"notify": {
			"command": one(func(s string) error { return put(&t.Notify.Command)(filled(s)) }),
			"events": many(func(s string) error {
				return add(&t.Notify.Events, s, func(word string) (EventKind, error) { return text.OneOf("event", word, FindingEvents, JobEvents) })
			}),
		},
	}
}

func (n *NodeEntry) keys() map[string]setter {
	return map[string]setter{
		"ssh": one(func(s string) error {
			dest, err := sshdest.Parse(s)
			return put(&n.SSH)(dest.String(), err)
		}),
		"tags":      many(func(s string) error { return add(&n.Tags, s, parseTag) }),
		"executors": many(func(s string) error { return add(&n.Executors, s, parseExecutor) }),
		"slots":     one(func(s string) error { return put(&n.Slots)(pointer(integer(s, 0, 1e6))) }),
		"sensitive": one(func(s string) error { return put(&n.Sensitive)(pointer(boolean(s))) }),
		"ram_gb":    one(func(s string) error { return put(&n.RAMGB)(gigabytes(s)) }),
		"vram_gb":   one(func(s string) error { return put(&n.VRAMGB)(gigabytes(s)) }),
		"npu_tops":  one(func(s string) error { return put(&n.NPUTOPS)(number(s, 1e6)) }),
		"burst_after": one(func(s string) error {
			if zero, err := time.ParseDuration(s); err == nil && zero == 0 {
				return nil
			}
			return put(&n.BurstAfter)(units.ParseDuration(s))
		}),
	}
}

func (n *NodeEntry) check() error {
	switch cluster := slices.Contains(n.Executors, Slurm); {
	case cluster && slices.ContainsFunc(n.Executors, func(e Executor) bool { return e != Slurm }):
		return errors.New("a login host runs no jobs itself, so slurm must be its only executor")
	case !cluster && (n.BurstAfter > 0 || !reflect.ValueOf(n.Slurm).IsZero()):
		return errors.New(`burst_after and slurm are for a cluster; add executors = ["slurm"]`)
	}
	return nil
}

func (c *SlurmEntry) keys() map[string]setter {
	option := many(func(s string) error {
		if c.Options = append(c.Options, s); !strings.HasPrefix(s, "-") || strings.Contains(strings.SplitN(s, "=", 2)[0], " ") {
			return fmt.Errorf("%q is not one option with its value, such as --constraint=skylake", s)
		}
		return nil
	})
	return map[string]setter{
		"partition": one(func(s string) error { return put(&c.Partition)(label(s)) }),
		"account":   one(func(s string) error { return put(&c.Account)(label(s)) }),
		"qos":       one(func(s string) error { return put(&c.QOS)(label(s)) }),
		"stage_dir": one(func(s string) error { return put(&c.StageDir)(filled(s)) }),
		"max_jobs":  one(func(s string) error { return put(&c.MaxJobs)(integer(s, 1, 10000)) }),
		"options":   option,
	}
}

func (t *Type) keys() map[string]setter {
	keys := map[string]setter{
		"max_queued": one(func(s string) error { return put(&t.MaxQueued)(pointer(integer(s, 0, 1e7))) }),
		"slo":        one(func(s string) error { return put(&t.SLO)(units.ParseDuration(s)) }),
	}
	for _, option := range options {
		keys[string(option.Key)] = setter{func(s string) error { return option.field.set(&t.Options, s) }, option.Adds}
	}
	return keys
}

func pointer[T any](value T, err error) (*T, error) { return &value, err }

func gigabytes(s string) (float64, error) {
	if size, err := units.ParseBytes(s); err == nil {
		return units.Gigabytes(size), nil
	}
	return number(s, 1e6)
}

func parseTag(s string) (string, error) {
	tag := strings.ToLower(strings.TrimSpace(s))
	if !isTag(tag) {
		return "", fmt.Errorf("%q is not a tag: use letters, digits, '-', '_', '+' and '.'", s)
	}
	return tag, nil
}
