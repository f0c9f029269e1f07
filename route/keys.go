package route

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"hecate/internal/render/units"
	"hecate/internal/share"
	"hecate/internal/ssh/sshdest"
	"hecate/tiering"
)

// setter parses one value of a key in routing.toml and stores it.
type setter struct {
	set   func(string) error
	list  bool // the key takes a list, and set is called for each item
	table bool // the key may take a table, and set is called with NAME=VALUE for each of its keys
}

// scalarKey returns the setter of a key that takes one value.
func scalarKey[T any](field *T, parse func(string) (T, error)) setter {
	return setter{set: func(s string) (err error) {
		*field, err = parse(s)
		return err
	}}
}

// pointerKey returns the setter of a key whose absence must be distinguishable from its zero value.
func pointerKey[T any](field **T, parse func(string) (T, error)) setter {
	return scalarKey(field, func(s string) (*T, error) {
		value, err := parse(s)
		return &value, err
	})
}

// listKey returns the setter of a key that takes a list. An item may itself be a comma-separated list.
func listKey[T any](field *[]T, parse func(string) (T, error)) setter {
	return setter{list: true, set: func(s string) error { return appendList(field, s, parse) }}
}

// keys returns the setters of the sections that have fixed names, by section and then by key.
func (t *Table) keys() map[string]map[string]setter {
	return map[string]map[string]setter{
		"defaults": {
			"history_min_runs": scalarKey(&t.HistoryMinRuns, intBetween(1, MaxHistory)),
			"max_queued":       scalarKey(&t.MaxQueued, intBetween(0, 1e7)),
			"max_depth":        scalarKey(&t.MaxDepth, intBetween(0, 1000)),
			"max_descendants":  scalarKey(&t.MaxDescendants, intBetween(0, 1e7)),
			"discovery":        scalarKey(&t.Discovery, parseBool),
			"sharing":          scalarKey(&t.Sharing, parseBool),
			"booking_lapse":    scalarKey(&t.BookingLapse, parseLapse),
			"gpu_ids":          scalarKey(&t.GPUIDs, oneOf("value", ByIndex, ByUUID)),
			"tiers":            scalarKey(&t.Tiers, oneOf("method", tiering.Thresholds, tiering.Fleet)),
			"mem_free_min_pct": scalarKey(&t.MemFreeMin, parsePercent),
			"budget_per_day":   pointerKey(&t.BudgetPerDay, numberUpTo(1e12)),
		},
		"guard": {
			"enabled": scalarKey(&t.Guard.Enabled, parseBool),
			"high":    scalarKey(&t.Guard.High, numberUpTo(1)),
			"low":     scalarKey(&t.Guard.Low, numberUpTo(1)),
		},
		"triage": {
			"auto_drain":  scalarKey(&t.Triage.AutoDrain, parseBool),
			"drain_after": scalarKey(&t.Triage.DrainAfter, intBetween(2, 100)),
			"probe_after": scalarKey(&t.Triage.ProbeAfter, units.ParseDuration),
			"stall_after": scalarKey(&t.Triage.StallAfter, units.ParseDuration),
		},
		"notify": {
			"command": scalarKey(&t.Notify.Command, parseNonEmpty),
			"events":  listKey(&t.Notify.Events, oneOf("event", FindingEvents, JobEvents)),
		},
	}
}

func (n *NodeEntry) keys() map[string]setter {
	keys := map[string]setter{
		"ssh":         scalarKey(&n.SSH, parseSSHDestination),
		"tags":        listKey(&n.Tags, parseTag),
		"data":        {set: n.addData, table: true},
		"executors":   listKey(&n.Executors, parseExecutor),
		"slots":       pointerKey(&n.Slots, intBetween(0, 1e6)),
		"sensitive":   pointerKey(&n.Sensitive, parseBool),
		"sharing":     pointerKey(&n.Sharing, parseBool),
		"ram_gb":      scalarKey(&n.RAMGB, parseGigabytes),
		"vram_gb":     scalarKey(&n.VRAMGB, parseGigabytes),
		"npu_tops":    scalarKey(&n.NPUTOPS, numberUpTo(1e6)),
		"burst_after": scalarKey(&n.BurstAfter, parseDurationOrZero),
	}
	maps.Copy(keys, n.Power.keys())
	return keys
}

func (c *SlurmEntry) keys() map[string]setter {
	return map[string]setter{
		"partition": scalarKey(&c.Partition, parseLabel),
		"account":   scalarKey(&c.Account, parseLabel),
		"qos":       scalarKey(&c.QOS, parseLabel),
		"stage_dir": scalarKey(&c.StageDir, parseNonEmpty),
		"max_jobs":  scalarKey(&c.MaxJobs, intBetween(1, 10000)),
		"options":   {list: true, set: c.addOption},
	}
}

func (c *SlurmEntry) addOption(s string) error {
	name, _, _ := strings.Cut(s, "=")
	if !strings.HasPrefix(name, "-") || strings.Contains(name, " ") {
		return fmt.Errorf("%q is not one option with its value, such as --constraint=skylake", s)
	}
	c.Options = append(c.Options, s)
	return nil
}

func (t *Type) keys() map[string]setter {
	keys := map[string]setter{
		"max_queued": pointerKey(&t.MaxQueued, intBetween(0, 1e7)),
		"slo":        scalarKey(&t.SLO, units.ParseDuration),
	}
	for _, option := range options {
		set := func(s string) error { return option.field.set(&t.Options, s) }
		keys[string(option.Key)] = setter{list: option.Adds, table: option.Key == "env", set: set}
	}
	return keys
}

// parsePercent returns a percentage as a fraction of 1.
func parsePercent(s string) (float64, error) {
	percent, err := numberUpTo(100)(s)
	return percent / 100, err
}

// parseGigabytes accepts a size with a unit, or a plain number of GB.
func parseGigabytes(s string) (float64, error) {
	if size, err := units.ParseBytes(s); err == nil {
		return units.Gigabytes(size), nil
	}
	return numberUpTo(1e6)(s)
}

func parseDurationOrZero(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s); err == nil && d == 0 {
		return 0, nil
	}
	return units.ParseDuration(s)
}

func parseLapse(s string) (time.Duration, error) {
	d, err := units.ParseDuration(s)
	if d > share.MaxLapse {
		return 0, fmt.Errorf("%s is over the limit of %s", s, units.Duration(share.MaxLapse))
	}
	return d, err
}

func parseSSHDestination(s string) (string, error) {
	dest, err := sshdest.Parse(strings.ReplaceAll(s, nameInPool, "node"))
	if strings.Contains(s, nameInPool) {
		return s, err
	}
	return dest.String(), err
}

func parseTag(s string) (string, error) {
	tag := strings.ToLower(strings.TrimSpace(s))
	if !isTag(tag) {
		return "", fmt.Errorf("%q is not a tag: use letters, digits, '-', '_', '+' and '.'", s)
	}
	return tag, nil
}
