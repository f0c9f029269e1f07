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

// Where gives a finding's node, "12 nodes" or "swarm".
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

// Headline gives a finding in a line: "CRITICAL gpu1 storage disk-full: /data is 99% full".
func Headline(f findings.Finding) string {
	line := strings.Join(slices.Compact([]string{Where(f), string(f.Area), string(f.Code)}), " ") + ": " + text.Clean(f.Summary)
	if !f.Open() {
		return "ENDED " + line + " (" + f.Outcome + ")"
	}
	return strings.ToUpper(f.Severity.String()) + " " + line
}

// Command returns what to type here for a finding's next step, or "".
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

// Clock gives a time of day, with its date unless that is today.
func Clock(t, now time.Time) string {
	if t.Local().Format(time.DateOnly) != now.Local().Format(time.DateOnly) {
		return t.Local().Format("Jan 2 15:04")
	}
	return t.Local().Format(time.TimeOnly)
}

// Lasted gives how long a finding was open, or has been.
func Lasted(f findings.Finding, now time.Time) time.Duration {
	if !f.Open() {
		now = f.Ended
	}
	return now.Sub(f.Since)
}

// Attention says what has been done about a finding, or what became of it. It is "" for one that is pressing.
func Attention(f findings.Finding, now time.Time) string {
	switch {
	case !f.Open():
		return f.Outcome + " at " + Clock(f.Ended, now)
	case f.Hidden != "":
		return "hidden by " + string(f.Hidden)
	case !f.Silenced.IsZero():
		return "silenced until " + Clock(f.Silenced, now)
	case f.Acknowledged:
		return "acknowledged"
	}
	return ""
}

// Finding lists since when a finding holds, what shows it, and what to do.
func Finding(f findings.Finding, now time.Time) (rows Rows) {
	rows.Add("since", strings.TrimSuffix(Clock(f.Since, now)+", for "+units.Age(Lasted(f, now))+"; "+Attention(f, now), "; "))
	label := "evidence"
	for _, line := range f.Evidence {
		rows.Add(label, line)
		label = ""
	}
	rows.Add("cause", f.Cause)
	rows.Add("next", f.Next)
	rows.Add("run", Command(f))
	rows.Add("running", refs(f.Jobs, f.Affected))
	return rows
}

func refs(first []job.Ref, all int) string {
	var words []string
	for _, ref := range first {
		words = append(words, ref.String())
	}
	if all > len(first) {
		words = append(words, fmt.Sprintf("and %d more", all-len(first)))
	}
	return strings.Join(words, " ")
}

// Status sums a report up as a monitoring plugin's first line does.
func Status(r findings.Report) string {
	var counts findings.Counts
	silenced := 0
	for _, f := range r.Findings {
		if !f.Silenced.IsZero() {
			silenced++
		} else if f.Counts() {
			counts[f.Severity]++
		}
	}
	var parts []string
	for i, part := range []struct {
		count int
		word  string
	}{{counts[2], "critical"}, {counts[1], map[bool]string{true: "warning", false: "warnings"}[counts[1] == 1]}, {counts[0], "info"}, {silenced, "silenced"}} {
		if i == 3 && parts == nil {
			parts = []string{"no findings"}
		}
		if part.count > 0 {
			parts = append(parts, fmt.Sprint(part.count, " ", part.word))
		}
	}
	words := strings.Join(parts, ", ") + "; " + Coverage(r)
	if len(r.Blind) > 0 {
		words += ", and nothing is known of " + text.Clean(text.Ranges(r.Blind))
	}
	return words
}

// Coverage gives "4 nodes checked", or "1 of 4 nodes checked".
func Coverage(r findings.Report) string {
	words := text.Count(r.Nodes, "node") + " checked"
	if len(r.Checked) < r.Nodes {
		return fmt.Sprint(len(r.Checked), " of ", words)
	}
	return words
}

// Unchecked lists what could not be checked, and why.
func Unchecked(all []findings.Unchecked) (rows Rows) {
	for _, u := range all {
		what := "everything"
		if len(u.Codes) > 0 {
			what = strings.Join(text.Strings(u.Codes), ", ")
		}
		rows.Add(text.Clip(text.Clean(text.Ranges(u.Nodes)), 24), what+" ("+u.Reason+")")
	}
	return rows
}

// Incident is a report in plain text, to paste into a ticket or a chat. It leaves out what is silenced.
func Incident(r findings.Report, now time.Time) string {
	var out strings.Builder
	fmt.Fprintf(&out, "hecate at %s: %s\n", now.Format("2006-01-02 15:04:05 MST"), Status(r))
	for _, f := range r.Findings {
		if f.Silenced.IsZero() {
			out.WriteString("\n" + FindingText(f, now))
		}
	}
	return out.String()
}

// FindingText is a finding's headline and its rows, as lines.
func FindingText(f findings.Finding, now time.Time) string {
	lines := Headline(f) + "\n"
	for _, row := range Finding(f, now) {
		lines += fmt.Sprintf("  %-9s %s\n", row.Label, row.Value)
	}
	return lines
}
