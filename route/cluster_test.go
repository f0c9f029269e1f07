package route_test

import (
	"strings"
	"testing"
	"time"

	"hecate/route"
)

func TestWhenAJobGoesToACluster(t *testing.T) {
	full := func(n *route.Node) { n.SlotsUsed = 8 }
	table := route.DefaultTable()
	overdue := job(t, table, "default")
	overdue.Overdue = []string{"hpc"}
	long := overdue
	long.Time = 2 * time.Hour
	longElsewhere := long
	longElsewhere.Partition = "long"
	for _, c := range []struct {
		desk route.Node
		job  route.Job
		want string
	}{
		{idle("desk"), job(t, table, "default"), "desk, the only node that fits (hpc: kept for jobs that have waited 10m)"},
		{idle("desk"), overdue, "desk, the only node that fits (hpc: kept for jobs that have waited 10m)"},
		{idle("desk", full), job(t, table, "default"), "hpc: takes it after 10m of waiting"},
		{idle("desk", full), overdue, "hpc, as it has waited 10m for the swarm"},
		{idle("desk", full), long, "hpc: allows 1h, needs 2h"},
		{idle("desk", full), longElsewhere, "hpc, as it has waited 10m for the swarm"},
		{idle("desk"), job(t, table, "default", "cpus=32", "time=2h"), "hpc, at once"},
		{idle("desk", down), job(t, table, "default"), "hpc: takes it after 10m of waiting"},
		{idle("desk"), job(t, table, "default", "cpus=32"), "hpc, at once, as no other node can ever run it"},
		{idle("desk"), job(t, table, "default", "cpus=65"), "hpc: has 64 cores on its largest machine, needs 65"},
		{idle("desk"), job(t, table, "default", "cpus=32", "sensitive=true"), "hpc: not marked for sensitive jobs"},
	} {
		if got := decide(table, c.job, c.desk, cluster("hpc")).Line(); !strings.Contains(got, c.want) {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
