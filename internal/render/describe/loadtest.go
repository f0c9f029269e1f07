package describe

import (
	"fmt"
	"strconv"

	"hecate/internal/capacity"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// StepTitles holds the column titles for Step.
var StepTitles = []string{"OFFERED", "ACHIEVED", "THROUGHPUT", "GOODPUT", "P50", "P95", "P99", "REFUSED", "SLO"}

// Step returns the table row of one step of a load test. REFUSED includes jobs that expired.
func Step(s capacity.Step) []string {
	verdict := "met"
	switch {
	case s.Sent == 0:
		verdict = "no job was due"
	case s.Outstanding() > 0:
		verdict = "running"
	case !s.Met():
		verdict = fmt.Sprintf("missed by %d of %d", s.Sent-s.Good, s.Sent)
	}
	return []string{
		units.Rate(s.Offered), units.Rate(s.Achieved()), units.Rate(s.Throughput()), units.Rate(s.Goodput()),
		Percentile(s.Latency.P50), Percentile(s.Latency.P95), Percentile(s.Latency.P99),
		strconv.FormatInt(s.Refused+s.Expired, 10), verdict,
	}
}

// RampProgress describes the progress of a load test's current step in one line.
func RampProgress(r capacity.LoadTest) string {
	if len(r.Steps) == 0 {
		return "starting"
	}
	s := r.Steps[len(r.Steps)-1]
	stage := units.Age(s.Span) + " of " + units.Duration(r.Length)
	if s.Span > r.Length {
		stage = "finishing"
	}
	return fmt.Sprintf("step %d of %d at %s, %s: %d sent, %d good, %d outstanding, %d refused",
		len(r.Steps), len(r.Rates), units.Rate(s.Offered), stage, s.Sent, s.Good, s.Outstanding(), s.Refused+s.Expired)
}

// Knee lists the conclusions of a load test: the highest rate that met the SLO, the rate to plan for, and any caveats.
func Knee(r capacity.LoadTest) (rows Rows) {
	rows.Add("knee", kneeText(r))
	if knee, _ := r.Knee(); knee > 0 {
		rows.Add("plan for", units.Rate(knee*r.Target)+", which is "+units.Percent(r.Target)+" of that")
	}
	if r.Interrupted() {
		rows.Add("note", fmt.Sprintf("it was interrupted in step %d of %d, at %s, which does not count",
			len(r.Steps)+1, len(r.Rates), units.Rate(r.Rates[len(r.Steps)])))
	}
	troubleShown := false
	for _, s := range r.Done() {
		at := "at " + units.Rate(s.Offered) + ", "
		if s.Unfinished > 0 {
			rows.Add("note", at+text.Count(int(s.Unfinished), "job")+" did not end in time, so the true latencies are longer")
		}
		if s.FirstError != "" && !troubleShown {
			troubleShown = true
			rows.Add("note", at+"the first that went wrong: "+s.FirstError)
		}
	}
	return rows
}

func kneeText(r capacity.LoadTest) string {
	knee, passed := r.Knee()
	slo := units.Duration(r.SLO) + " at p99"
	switch {
	case len(r.Done()) == 0:
		return "unknown: no step has ended"
	case knee == 0:
		return "none: no rate met " + slo + "; try lower ones"
	case passed:
		return units.Rate(knee) + ", the highest rate that met " + slo
	case len(r.Done()) < len(r.Rates):
		return units.Rate(knee) + " or more: the highest rate so far met " + slo
	}
	return units.Rate(knee) + " or more: the highest rate met " + slo + "; try higher ones"
}
