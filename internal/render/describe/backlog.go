package describe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/render/units"
)

// Present says how a swarm or a type stands now: what runs, what waits, and when the backlog will be cleared.
func Present(r capacity.Report, row capacity.Row) (rows Rows) {
	now := fmt.Sprintf("%d running, %d waiting", row.Now.Running, row.Now.Backlog)
	if row.Now.Held > 0 {
		now += fmt.Sprintf(", %d held back", row.Now.Held)
	}
	var used []string
	for i, available := range r.Available {
		switch resource := capacity.Resources[i]; {
		case available == 0 || row.Type != "":
		case resource == capacity.Slots || resource == capacity.GPUs:
			used = append(used, units.Number(r.Used[i])+" of "+units.Number(available)+" "+resourceNames[resource])
		case resource == capacity.Memory:
			used = append(used, units.Percent(min(1, r.Used[i]/available))+" of the memory")
		}
	}
	if used != nil {
		now += "; in use: " + strings.Join(used, ", ")
	}
	rows.Add("now", now)
	rows.Add("backlog", backlog(row))
	return rows
}

var resourceNames = map[capacity.Resource]string{capacity.Slots: "slots", capacity.Memory: "memory", capacity.GPUs: "GPUs"}

func backlog(row capacity.Row) string {
	if row.Now.Backlog == 0 {
		return ""
	}
	var words string
	switch {
	case row.ClearsByLimits:
		words = "cleared within about " + Roughly(row.Clears) + ", going by time limits and history"
	case row.Clears > 0:
		words = "cleared in about " + Roughly(row.Clears) + ", if nothing more arrives"
	case row.Now.Running == 0:
		words = "not moving, as none of these jobs runs"
	default:
		words = "no estimate of when it clears, as some of it waits for something with no known end"
	}
	if resource, ok := row.Now.Shortage(); ok {
		return words + "; most of it waits for " + resourceNames[resource]
	}
	return words
}

// backlogCure says what would help a backlog, or returns "" if there is none.
func backlogCure(r capacity.Report, now capacity.Present) string {
	const plenty = 0.7 // the used share below which a resource is short only on some nodes
	resource, short := now.Shortage()
	i := slices.Index(capacity.Resources[:], resource)
	switch {
	case now.Backlog == 0:
		return ""
	case short && r.Used[i] < plenty*r.Available[i]:
		return "the backlog waits for " + resourceNames[resource] + " on the nodes that can run it, while others have room; " +
			"only another node like those would help"
	case short:
		return "the backlog waits for " + resourceNames[resource] + ", so " + remedies[resource]
	}
	return "most of the backlog waits for something other than room; `hecate jobs` says what"
}

// misfit says why a row's model gives no advice, or returns "" if it does.
func misfit(row capacity.Row) string {
	const noAdvice = "does not fit, so it gives no advice: "
	switch kind := row.Misfit(); {
	case kind == capacity.OtherBacklog && row.Now.Backlog == 0:
		return noAdvice + "it expects a growing queue, and nothing waits"
	case kind == capacity.OtherBacklog:
		return noAdvice + "the window's mean load does not explain the present backlog"
	case kind == capacity.Outlasted:
		return noAdvice + "it knows only the jobs that have ended, and some that run are far longer"
	case kind == capacity.OtherResource:
		return noAdvice + "it counts only slots, and " + resourceNames[row.Fuller] + " ran out first; see each type"
	case kind == capacity.OtherWait:
		return noAdvice + "the measured wait is far from that of a steady load; try a shorter window"
	}
	return ""
}

// Roughly formats an estimated delay. units.Age would call nearly two hours "1h".
func Roughly(d time.Duration) string {
	if d < time.Minute {
		return units.Duration(max(time.Second, d.Round(time.Second)))
	}
	return units.Duration(d.Round(time.Minute))
}
