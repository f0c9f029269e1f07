package describe

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Where says briefly what a finding is about: "gpu1", "n[1-3]", "12 nodes" or "swarm".
func Where(f findings.Finding) string {
	switch len(f.Nodes) {
	case 0:
		return "swarm"
	case 1:
		return text.Clean(f.Nodes[0])
	}
	if names := text.Clean(text.Ranges(f.Nodes)); len(names) <= 14 {
		return names
	}
	return text.Count(len(f.Nodes), "node")
}

// Headline describes a finding in one line: "CRITICAL gpu1 storage disk-full: /data is 99% full".
func Headline(f findings.Finding) string {
	words := slices.Compact([]string{Where(f), string(f.Area), string(f.Code)})
	line := strings.Join(words, " ") + ": " + text.Clean(f.Summary)
	if !f.Open() {
		return "ENDED " + line + " (" + f.Outcome + ")"
	}
	return strings.ToUpper(f.Severity.String()) + " " + line
}

// Command returns the command for a finding's next step, or "". A command for a node is wrapped in `hecate exec`.
func Command(f findings.Finding) string {
	if !f.Remote || f.Command == "" {
		return f.Command
	}
	nodes := text.Ranges(f.Nodes)
	if strings.Contains(nodes, "[") {
		nodes = "'" + nodes + "'"
	}
	return "hecate exec " + nodes + " -- " + text.Quote(f.Command)
}

// Clock formats a local time of day, with the date unless it is today.
func Clock(t, now time.Time) string {
	if t.Local().Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return t.Local().Format("Jan 2 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

// Lasted returns how long a finding was open, or has been open so far.
func Lasted(f findings.Finding, now time.Time) time.Duration {
	if !f.Open() {
		now = f.Ended
	}
	return now.Sub(f.Since)
}

// Attention says whether a finding has ended, or is hidden, silenced or acknowledged. It returns "" otherwise.
func Attention(f findings.Finding, now time.Time) string {
	switch {
	case !f.Open():
		return f.Outcome + " at " + Clock(f.Ended, now)
	case f.HiddenBy != "":
		return "hidden by " + string(f.HiddenBy)
	case !f.SilencedUntil.IsZero():
		return "silenced until " + Clock(f.SilencedUntil, now)
	case f.Acknowledged:
		return "acknowledged"
	}
	return ""
}

// Finding lists a finding's start, evidence, cause and next step.
func Finding(f findings.Finding, now time.Time) (rows Rows) {
	since := Clock(f.Since, now) + ", for " + units.Age(Lasted(f, now))
	if attention := Attention(f, now); attention != "" {
		since += "; " + attention
	}
	rows.Add("since", since)
	label := "evidence"
	for _, line := range f.Evidence {
		rows.Add(label, line)
		label = ""
	}
	rows.Add("cause", f.Cause)
	rows.Add("next", f.Next)
	rows.Add("run", Command(f))
	rows.Add("running", listJobs(f.Jobs, f.Affected))
	return rows
}

// listJobs lists the first few of total jobs.
func listJobs(first []job.Ref, total int) string {
	var words []string
	for _, ref := range first {
		words = append(words, ref.String())
	}
	if total > len(first) {
		words = append(words, fmt.Sprintf("and %d more", total-len(first)))
	}
	return strings.Join(words, " ")
}

// FindingText returns a finding's headline and rows as lines of text.
func FindingText(f findings.Finding, now time.Time) string {
	lines := Headline(f) + "\n"
	for _, row := range Finding(f, now) {
		lines += fmt.Sprintf("  %-9s %s\n", row.Label, row.Value)
	}
	return lines
}
