package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/capacity"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// CapacityTitles holds the column titles for CapacityRow.
var CapacityTitles = []string{
	"TYPE", "ARRIVALS", "SERVICE", "SERVERS", "UTIL", "THROUGHPUT", "GOODPUT", "REFUSED", "EXPIRED",
}

// RowName returns a row's job type, or "(all)" for the whole swarm.
func RowName(r capacity.Row) string { return cmp.Or(r.Type, "(all)") }

// CapacityRow returns the table row for one job type, or for the whole swarm.
func CapacityRow(r capacity.Row) []string {
	service, utilisation := "-", "-"
	if r.Service > 0 {
		service = units.Duration(r.Service)
	}
	if r.Modelled() {
		utilisation = units.Percent(r.Model().Utilisation())
	}
	servers := strconv.Itoa(r.Model().Servers)
	if r.MostRunning > int64(r.Model().Servers) && r.Modelled() { // smaller jobs than the mean one
		servers += "-" + strconv.FormatInt(r.MostRunning, 10)
	}
	return []string{
		RowName(r), units.Rate(r.Rate), service, servers, utilisation,
		units.Rate(r.Throughput), units.Rate(r.Goodput), strconv.FormatInt(r.Refused, 10), strconv.FormatInt(r.Expired, 10),
	}
}

// Percentile formats a percentile. It returns "-" for nil, which means too few samples.
func Percentile(d *time.Duration) string {
	if d == nil {
		return "-"
	}
	return units.Duration(*d)
}

// Percentiles returns a table: the titles, then a row for each phase of a job's time.
func Percentiles(r capacity.Row) [][]string {
	rows := [][]string{{"", "P50", "P95", "P99"}}
	for i, s := range r.Times {
		rows = append(rows, []string{capacity.Phases[i], Percentile(s.P50), Percentile(s.P95), Percentile(s.P99)})
	}
	return rows
}

// remedies says what would help when each resource is the bottleneck.
var remedies = map[capacity.Resource]string{
	capacity.Slots:    "another machine with many cores would help",
	capacity.Memory:   "a machine with more memory would help, and more cores would not",
	capacity.GPUs:     "only a machine with more GPUs would help",
	capacity.Transfer: "another machine would not help: send fewer files, share a directory or get a faster link",
}

// Cure says whether another machine would help the swarm, and of what kind.
func Cure(r capacity.Report, target float64) string {
	if cure := backlogCure(r, r.Swarm.Now); cure != "" {
		return cure
	}
	fullest, share := r.Bottleneck()
	if share >= target {
		return remedies[fullest]
	}
	for _, row := range r.Types {
		if row.Advisable() && row.Model().Utilisation() >= target {
			return fmt.Sprintf("only %s runs short of %s on the nodes that can run it: another like those would help",
				row.Type, row.Limit)
		}
	}
	if wait := r.Swarm.Times[1].Mean; wait > max(time.Second, r.Swarm.Service/2) {
		return "nothing is full on average, but jobs waited " + units.Duration(wait) + ": if that was for room, " +
			"another machine would shorten such bursts"
	}
	return "nothing is near full, so another machine would not help"
}

// meanUse lists how full each resource was over the window, the fullest first.
func meanUse(r capacity.Report) string {
	fullest, share := r.Bottleneck()
	parts := []string{string(fullest) + " " + units.Percent(share)}
	for i, full := range r.Fullness {
		if full != nil && capacity.Resources[i] != fullest {
			parts = append(parts, string(capacity.Resources[i])+" "+units.Percent(*full))
		}
	}
	return strings.Join(parts, ", ")
}

func bottleneck(r capacity.Report, row capacity.Row, target float64) string {
	travel, work := row.Times[0].Mean, row.Times[2].Mean
	switch {
	case row.Type == "":
		return Cure(r, target)
	case len(row.Nodes) == 0:
		return "no node that is up can run it"
	case row.Now.Backlog > 0:
		return backlogCure(r, row.Now)
	case travel > work:
		return "travel takes longer than the work: send fewer files, or give each job more to do"
	case row.Modelled() && !row.Advisable():
		return ""
	case row.Modelled() && row.Model().Utilisation() >= target:
		return string(row.Limit) + "; " + remedies[row.Limit]
	}
	return "none yet; " + string(row.Limit) + " would run out first"
}

// Outlook describes a queue's utilisation and its predicted wait.
func Outlook(q capacity.Queue) string {
	switch {
	case q.Servers == 0:
		return "no server is left"
	case !q.Stable():
		return units.Percent(q.Utilisation()) + ", and the queue grows by " + units.Rate(q.Growth())
	}
	return units.Percent(q.Utilisation()) + ", with a predicted wait of " + units.Seconds(q.Wait())
}

// Judgement lists the conclusions from a row's statistics, such as its headroom and bottleneck.
func Judgement(r capacity.Report, row capacity.Row, target float64) (rows Rows) {
	if row.Saturated {
		rows.Add("saturated", "the queue grows by "+units.Rate(row.Growth)+" while throughput is flat")
	}
	rows.Add("bottleneck", bottleneck(r, row, target))
	if row.Type == "" {
		rows.Add("mean use", meanUse(r))
	}
	switch {
	case row.Advisable():
		rows.Add("mean wait", meanWait(r, row))
		rows.Add("headroom", headroom(row.Model(), target))
		rows.Add("without "+text.Clip(row.Nodes[0].Node, 12), fitsWithout(row.WhatIf(1, -1), target))
	case row.Modelled():
		rows.Add("mean wait", units.Duration(row.Times[1].Mean)+" measured, over the jobs that have ended")
		rows.Add("model", misfit(row))
	case row.Service == 0:
		rows.Add("model", "none until a job has finished in the window")
	}
	if row.SLO > 0 && row.Finished > 0 {
		rows.Add("slo", fmt.Sprintf("%d of %d succeeded within %s", row.Good, row.Finished, units.Duration(row.SLO)))
	}
	rows.Add("scaling", scaling(row.Scaling))
	return rows
}

func meanWait(r capacity.Report, row capacity.Row) string {
	q := row.Model()
	words := units.Duration(row.Times[1].Mean) + " measured; "
	if !q.Stable() {
		return words + "no prediction at or above 100%: the queue grows by " + units.Rate(q.Growth())
	}
	words += fmt.Sprintf("%s predicted (M/M/%d, variability %s",
		units.Seconds(q.Wait()), q.Servers, units.Number(q.Variability))
	if q.Batch >= 1.5 {
		words += fmt.Sprintf(", in batches of %.0f", q.Batch)
	}
	words += ")"
	if row.Type != "" && len(r.Types) > 1 {
		words += " if no other type ran"
	}
	return words
}

func headroom(q capacity.Queue, target float64) string {
	if room := q.RateAt(target) - q.Rate; room >= 0 {
		return units.Rate(room) + " more until the target of " + units.Percent(target)
	}
	return fmt.Sprintf("none: the target of %s needs %s, not %d",
		units.Percent(target), text.Count(q.ServersFor(target), "server"), q.Servers)
}

// fitsWithout says whether the load fits q, which models the swarm without its largest node.
func fitsWithout(q capacity.Queue, target float64) string {
	switch {
	case !q.Stable():
		return "it does not fit: " + Outlook(q)
	case q.Utilisation() > target:
		return "it fits, but above the target: " + Outlook(q)
	}
	return "it fits: " + Outlook(q)
}

func scaling(s capacity.Scaling) string {
	if len(s.Sizes) == 0 {
		return ""
	}
	parts := []string{text.Count(s.Sizes[0].CPUs, "cpu") + ": " + units.Duration(s.Sizes[0].Median)}
	for _, size := range s.Sizes[1:] {
		parts = append(parts, fmt.Sprintf("%d: %sx, %s efficient",
			size.CPUs, units.Number(size.Speedup), units.Percent(size.Efficiency)))
	}
	if s.Enough == 0 {
		return strings.Join(parts, "; ") + "; more cores still pay"
	}
	return strings.Join(parts, "; ") + "; more than " + strconv.Itoa(s.Enough) + " stop paying"
}
