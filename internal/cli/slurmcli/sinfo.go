package slurmcli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm/getopt"
	"hecate/internal/slurm/sbatch"
)

const sinfoOptions = `all/a clusters|cluster/M= dead/d exact/e federation format/o= Format/O= help hide iterate/i= json
	list-reasons/R local long/l noconvert Node/N nodes/n= noheader/h partition/p= reservation/T responding/r sort/S= states/t=
	summarize/s usage verbose/v version/V yaml`

func (c *command) sinfo(ctx context.Context, args []string) error {
	f, _, _, err := c.parse(getopt.NewSpec(sinfoOptions), args, true)
	if err != nil {
		return err
	}
	if err := c.refuse(f, "json", "yaml", "reservation"); err != nil {
		return err
	}
	l, bad := chooseLayout(c, f, usualNodeFormat(f), nodeFields())
	if bad != "" {
		return c.errorf("Invalid node format specification: %s", bad)
	}
	return c.repeat(f, func() error {
		machines, err := c.machines(ctx, f)
		if err != nil {
			return err
		}
		groups := group(machines, l, f.has("Node"))
		if bad := sortBy(groups, f.last("sort"), nodeFields()); bad != "" {
			return c.errorf("Invalid sort specification: %s", bad)
		}
		if (f.has("long") || f.has("iterate")) && !f.has("noheader") {
			c.println(time.Now().Format(time.ANSIC))
		}
		l.print(c, groups, !f.has("noheader"))
		return nil
	})
}

func usualNodeFormat(f flags) string {
	switch long := f.has("long"); {
	case f.has("list-reasons"):
		return "%20E %9u %19H %N"
	case f.has("summarize"):
		return "%9P %.5a %.10l %.16F %N"
	case f.has("Node") && long:
		return "%#N  %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
	case f.has("Node"):
		return "%#N  %.6D %.9P %6t"
	case long:
		return "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %N"
	}
	return "%9P %.5a %.10l %.6D %.6t %N"
}

// machines returns the nodes that sinfo's options select. Since any partition means the whole swarm, it is listed under
// each name that is asked for.
func (c *command) machines(ctx context.Context, f flags) (selected []machine, err error) {
	names, err := expandHosts(f.list("nodes"))
	if err != nil {
		return nil, c.errorf("Invalid node name %s", f.last("nodes"))
	}
	all, err := ask(ctx, c, clientapi.Machines, wire.None{})
	for _, partition := range splitList(cmp.Or(strings.Join(f["partition"], ","), sbatch.Partition)) {
		for _, node := range all {
			m := machine{node, partition}
			long, short := m.state()
			inState := slices.ContainsFunc(f.list("states"), func(word string) bool {
				word = strings.ToLower(word)
				return word == "all" || word == strings.TrimSuffix(long, "*") || word == strings.TrimSuffix(short, "*") ||
					word == "drain" && m.State == clientapi.Drained
			})
			switch {
			case len(names) > 0 && !slices.Contains(names, m.Name), f.has("states") && !inState:
			case f.has("dead") && m.State.Up(), f.has("responding") && !m.State.Up(),
				f.has("list-reasons") && m.State == clientapi.Ready:
			default:
				selected = append(selected, m)
			}
		}
	}
	return selected, err
}

// group gathers the nodes that would have the same line, apart from the fields that add up.
func group(machines []machine, l layout[nodeGroup], apart bool) (groups []nodeGroup) {
	byKey := map[string]int{}
	for _, m := range machines {
		key := m.partition + map[bool]string{true: " " + m.Name}[apart]
		for _, column := range l.columns {
			if !strings.ContainsRune("NDCFA", rune(column.letter)) {
				key += " " + column.value(nodeGroup{m})
			}
		}
		if _, seen := byKey[key]; !seen {
			byKey[key], groups = len(groups), append(groups, nil)
		}
		groups[byKey[key]] = append(groups[byKey[key]], m)
	}
	return groups
}
