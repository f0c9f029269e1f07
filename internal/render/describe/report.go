package describe

import (
	"fmt"
	"strings"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/render/text"
)

// Status summarises a report in one line, in the style of a monitoring plugin.
func Status(r findings.Report) string {
	words := countFindings(r.Findings) + "; " + Coverage(r)
	if len(r.Unknown) > 0 {
		words += ", and nothing is known of " + text.Clean(text.Ranges(r.Unknown))
	}
	return words
}

// countFindings returns, for example, "1 critical, 2 warnings, 1 silenced" or "no findings".
func countFindings(all []findings.Finding) string {
	var counts findings.Counts
	silenced := 0
	for _, f := range all {
		if !f.SilencedUntil.IsZero() {
			silenced++
		} else if f.Active() {
			counts[f.Severity]++
		}
	}
	var parts []string
	if n := counts[checks.Critical]; n > 0 {
		parts = append(parts, fmt.Sprint(n, " critical"))
	}
	if n := counts[checks.Warning]; n > 0 {
		parts = append(parts, text.Count(n, "warning"))
	}
	if n := counts[checks.Info]; n > 0 {
		parts = append(parts, fmt.Sprint(n, " info"))
	}
	if len(parts) == 0 {
		parts = append(parts, "no findings")
	}
	if silenced > 0 {
		parts = append(parts, fmt.Sprint(silenced, " silenced"))
	}
	return strings.Join(parts, ", ")
}

// Coverage returns "4 nodes checked", or "1 of 4 nodes checked".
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

// Incident returns a report as plain text, to paste into a ticket or a chat. It leaves out silenced findings.
func Incident(r findings.Report, now time.Time) string {
	var out strings.Builder
	fmt.Fprintf(&out, "hecate at %s: %s\n", now.Format("2006-01-02 15:04:05 MST"), Status(r))
	for _, f := range r.Findings {
		if f.SilencedUntil.IsZero() {
			out.WriteString("\n" + FindingText(f, now))
		}
	}
	return out.String()
}
