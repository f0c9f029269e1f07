package describe

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/ranks"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// RankTitles holds the column titles for Rank.
var RankTitles = []string{"RANK", "NODE", "COMPUTING", "ON PEERS", "ON DATA", "STARVED", "ASLEEP", "STOPPED", "GPU", ""}

// Rank returns the table row of one of a verdict's ranks.
func Rank(v *ranks.Verdict, r ranks.Rank) []string {
	row := []string{strconv.Itoa(r.Number), r.Node}
	for _, state := range sampler.RankStates {
		row = append(row, units.Percent(r.Shares[state]))
	}
	gpu, mark := "-", ""
	if use, known := cmp.Or(r.GPU, &job.GPUUse{}).Utilisation(); known {
		gpu = units.Percent(use)
	}
	if v.Blames(r) {
		mark = "slow"
	}
	return append(row, gpu, mark)
}

// sampledRanks presents the verdict on a gang's ranks as a finding.
func sampledRanks(s clientapi.Sampled, now time.Time) findings.Finding {
	v, ref := *s.Ranks, s.Key.Ref
	f := findings.Finding{Code: JobTime, Area: checks.Compute, Symptom: checks.Symptom{Job: &ref, Since: now}}
	for _, part := range s.Parts {
		f.Nodes = append(f.Nodes, part.Node)
	}
	switch {
	case v.Slow != nil:
		f.Symptom = checks.SlowRankSymptom(ref, v, now)
		f.Severity = 0 // the finding slow-rank raises the alarm
	case v.Doubt != "":
		f.Summary = fmt.Sprintf("the samples cannot tell whether a rank holds up job %s", ref)
		f.Cause, f.Next = v.Doubt, "sample it again, or time its ranks from inside"
	default:
		f.Summary = fmt.Sprintf("job %s is balanced: none of its %d ranks holds up the others", ref, len(v.Ranks))
	}
	if v.Slow != nil && v.Doubt != "" {
		f.Evidence = append(f.Evidence, v.Doubt)
	}
	return f
}

// Imbalance returns how far a gang's average rank falls short of its busiest, and whether that is from a sample of
// its ranks. Otherwise it is from its nodes' use of their cards or cpus, or is nil where the spinning of MPI would mislead.
func Imbalance(d clientapi.JobDetail) (fraction *float64, sampled bool) {
	var loads []float64
	for _, part := range d.Parts {
		if use, known := cmp.Or(part.GPU, &job.GPUUse{}).Utilisation(); known {
			loads = append(loads, use)
		} else if part.CPU > 0 {
			loads = append(loads, part.CPU.Seconds()/float64(part.Slots))
		}
	}
	if d.Imbalance != nil || len(loads) < max(2, len(d.Parts)) || d.Gang.MPI {
		return d.Imbalance, true
	}
	return new(ranks.Imbalance(loads)), false
}

// maxPartRows limits the rows about a gang's parts.
const maxPartRows = 16

// gang adds a job's parts, their imbalance, and how its type has scaled.
func (rows *Rows) gang(d clientapi.JobDetail) {
	for rank, part := range d.Parts[:min(len(d.Parts), maxPartRows)] {
		if len(d.Gang.Nodes) > 1 {
			use := fmt.Sprintf("%s, %s of CPU, %s", part.Node, units.Duration(part.CPU), units.Bytes(part.Memory))
			rows.Add("part "+strconv.Itoa(rank), strings.TrimSuffix(use+", "+GPU(part.GPU), ", "))
		}
	}
	rows.imbalance(d)
	for _, s := range d.Scaling {
		rows.Add("on "+text.Count(s.Nodes, "node"), fmt.Sprintf("%s over %s; speed-up %s, efficiency %s",
			units.Duration(s.Median), text.Count(s.Runs, "run"), units.Number(s.Speedup), units.Percent(s.Efficiency)))
	}
	if i := slices.IndexFunc(d.Scaling, func(s ranks.Size) bool { return !s.Pays }); i > 0 {
		rows.Add("scaling", "adding nodes stopped paying after "+text.Count(d.Scaling[i-1].Nodes, "node"))
	} else if len(d.Scaling) > 0 {
		rows.Add("scaling", "adding nodes has paid at every size so far")
	}
}

func (rows *Rows) imbalance(d clientapi.JobDetail) {
	switch fraction, sampled := Imbalance(d); {
	case fraction != nil && sampled:
		rows.Add("imbalance", units.Percent(*fraction)+": the average rank waits that much for the busiest, when last sampled")
	case fraction != nil:
		rows.Add("imbalance", units.Percent(*fraction)+": the average node has worked that much less than the busiest")
	case d.Gang.MPI && len(d.Parts) > 0:
		rows.Add("imbalance", "not known, as MPI ranks spin while they wait; `hecate triage` measures it while a job runs")
	}
}
