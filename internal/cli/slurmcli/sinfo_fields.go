package slurmcli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/internal/slurm/sbatch"
)

// machine is a node, as Slurm would describe it.
type machine struct {
	clientapi.Machine
	partition string
}

// state returns the long and the short name. A node that yields to its owner takes no job, like one that is drained.
func (m machine) state() (long, short string) {
	switch {
	case !m.State.Up():
		return "down*", "down*"
	case m.State != clientapi.Ready && m.SlotsUsed > 0:
		return "draining", "drng"
	case m.State != clientapi.Ready:
		return "drained", "drain"
	case m.SlotsUsed >= m.Slots:
		return "allocated", "alloc"
	case m.SlotsUsed > 0:
		return "mixed", "mix"
	}
	return "idle", "idle"
}

func (m machine) features() string {
	tags := m.Tags
	if m.GPUs > 0 && !slices.Contains(tags, "gpu") {
		tags = append(slices.Clip(tags), "gpu")
	}
	return orNull(strings.Join(tags, ","))
}

func (m machine) gres(count int) string {
	if m.GPUs == 0 {
		return orNull("")
	}
	return "gpu:" + strconv.Itoa(count)
}

func (m machine) load() string {
	if m.Load == nil {
		return "N/A"
	}
	return fmt.Sprintf("%.2f", *m.Load)
}

func megabytes(bytes int64) string { return strconv.FormatInt(bytes/units.MB, 10) }

// nodeGroup is the nodes of one line of sinfo.
type nodeGroup []machine

func (g nodeGroup) names() string {
	var names []string
	for _, m := range g {
		names = append(names, m.Name)
	}
	return text.Ranges(names)
}

// tally returns "ALLOCATED/IDLE/OTHER/TOTAL", of cpus or else of nodes.
func (g nodeGroup) tally(cpus bool) string {
	var used, idle, total int
	for _, m := range g {
		has, uses := 1, min(1, m.SlotsUsed)
		if cpus {
			has, uses = m.Slots, min(m.Slots, m.SlotsUsed)
		}
		if used, total = used+uses, total+has; m.State == clientapi.Ready {
			idle += has - uses
		}
	}
	return fmt.Sprintf("%d/%d/%d/%d", used, idle, total-used-idle, total)
}

var nodeFields = sync.OnceValue(func() []field[nodeGroup] {
	type nodes = nodeGroup
	fixed := constant[nodes]
	name := func(g nodes) string { return g[0].Name }
	return []field[nodes]{
		{'P', "partition", "PARTITION", func(g nodes) string {
			return g[0].partition + map[string]string{sbatch.Partition: "*"}[g[0].partition]
		}},
		{'R', "partitionname", "PARTITION", func(g nodes) string { return g[0].partition }},
		{'N', "nodelist", "NODELIST", nodes.names},
		{'n', "nodehost", "HOSTNAMES", name},
		{'o', "nodeaddr", "NODE_ADDR", name},
		{'D', "nodes", "NODES", func(g nodes) string { return strconv.Itoa(len(g)) }},
		{'F', "nodeaiot", "NODES(A/I/O/T)", func(g nodes) string { return g.tally(false) }},
		{'A', "nodeai", "NODES(A/I)", func(g nodes) string { return strings.Join(strings.Split(g.tally(false), "/")[:2], "/") }},
		{'C', "cpusstate", "CPUS(A/I/O/T)", func(g nodes) string { return g.tally(true) }},
		{'t', "statecompact", "STATE", func(g nodes) string { _, short := g[0].state(); return short }},
		{'T', "statelong state", "STATE", func(g nodes) string { long, _ := g[0].state(); return long }},
		{'E', "reason", "REASON", func(g nodes) string { return cmp.Or(g[0].Reason, "none") }},
		{'c', "cpus", "CPUS", func(g nodes) string { return strconv.Itoa(g[0].Slots) }},
		{'X', "sockets", "SOCKETS", func(g nodes) string { return strconv.Itoa(g[0].Slots) }},
		{'Y', "cores", "CORES", fixed("1")},
		{'Z', "threads", "THREADS", fixed("1")},
		{'z', "socketcorethread", "S:C:T", func(g nodes) string { return strconv.Itoa(g[0].Slots) + ":1:1" }},
		{'O', "cpusload", "CPU_LOAD", func(g nodes) string { return g[0].load() }},
		{'m', "memory", "MEMORY", func(g nodes) string { return megabytes(g[0].Memory) }},
		{'e', "freemem", "FREE_MEM", func(g nodes) string { return megabytes(g[0].FreeMemory) }},
		{0, "allocmem", "ALLOCMEM", func(g nodes) string { return megabytes(g[0].Reserved) }},
		{'G', "gres", "GRES", func(g nodes) string { return g[0].gres(g[0].GPUs) }},
		{0, "gresused", "GRES_USED", func(g nodes) string { return g[0].gres(g[0].GPUsUsed) }},
		{'f', "features", "AVAIL_FEATURES", func(g nodes) string { return g[0].features() }},
		{'b', "features_act", "ACTIVE_FEATURES", func(g nodes) string { return g[0].features() }},
		{'a', "available", "AVAIL", fixed("up")},
		{'l', "time", "TIMELIMIT", fixed("infinite")},
		{'L', "defaulttime", "DEFAULTTIME", fixed("n/a")},
		{'s', "size", "JOB_SIZE", fixed("1-infinite")},
		{'r', "root", "ROOT", fixed("no")},
		{'h', "oversubscribe", "OVERSUBSCRIBE", fixed("NO")},
		{'g', "groups", "GROUPS", fixed("all")},
		{'d', "disk", "TMP_DISK", fixed("0")},
		{'w', "weight", "WEIGHT", fixed("1")},
		{'p', "prioritytier", "PRIO_TIER", fixed("1")},
		{'B', "maxcpuspernode", "MAX_CPUS_PER_NODE", fixed("UNLIMITED")},
		{'u', "user", "USER", fixed("Unknown")},
		{'H', "timestamp", "TIMESTAMP", fixed("Unknown")},
		{'V', "cluster", "CLUSTER", fixed(sbatch.Partition)},
		{'v', "version", "VERSION", fixed(version)},
	}
})
