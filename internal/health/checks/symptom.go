package checks

import (
	"fmt"
	"time"

	"hecate/internal/health/counters"
	"hecate/internal/job"
)

// Severity is how urgent a finding is. Its value is the exit status of a monitoring plugin.
type Severity int

// The severities.
const (
	Info Severity = iota
	Warning
	Critical
)

func (s Severity) String() string {
	return [...]string{"info", "warning", "critical"}[min(max(s, Info), Critical)]
}

// criticalIf returns Critical if the condition holds, and Warning otherwise.
func criticalIf(condition bool) Severity {
	if condition {
		return Critical
	}
	return Warning
}

// Symptom is a problem that a check sees right now.
type Symptom struct {
	Severity Severity `cbor:"Severity"`
	// Subject is the affected mount, device or similar. Several nodes share a finding only if the subject is the same.
	Subject string `cbor:"Subject,omitempty"`
	// Job is set if the symptom concerns one job rather than the whole node.
	Job *job.Ref `cbor:"Job,omitempty"`
	// Summary is shown after the name of one node or of several, so it must not refer to the node as "it".
	Summary  string   `cbor:"Summary"`
	Evidence []string `cbor:"Evidence"`
	// Cause is the likely cause, and Next is what the operator should do.
	Cause string `cbor:"Cause"`
	Next  string `cbor:"Next"`
	// Command helps with the next step. It runs on the node if Remote is set, and on the operator's machine otherwise.
	Command string `cbor:"Command,omitempty"`
	Remote  bool   `cbor:"Remote,omitempty"`
	// Since is when the problem began, if the check knows that it began before it was first seen.
	Since time.Time `cbor:"Since,omitzero"`
	// Onset is when the cause struck, if that was before Since. Nodes share a finding only if it struck them together.
	Onset time.Time `cbor:"Onset,omitzero"`
	// Latest is the time of the last event, for a symptom that counts events.
	Latest time.Time `cbor:"Latest,omitzero"`
	// Blameless is set if a job's own program is the cause, so that the finding is no fault of its node.
	Blameless bool `cbor:"Blameless,omitempty"`
}

// addEvidence appends one formatted line of evidence.
func (s *Symptom) addEvidence(format string, args ...any) {
	s.Evidence = append(s.Evidence, fmt.Sprintf(format, args...))
}

// addKernelLine appends the last kernel log line of a category, if there is one.
func (s *Symptom) addKernelLine(logged counters.LogCount) {
	if logged.Last != "" {
		s.addEvidence("kernel log: %s", logged.Last)
	}
}

// Commands that several checks suggest.
const (
	topCPUCommand       = "ps -eo pid,user,pcpu,nlwp,comm --sort=-pcpu | head"
	topMemoryCommand    = "free -h; ps -eo pid,user,rss,comm --sort=-rss | head"
	blockedTasksCommand = "ps -eo state,pid,user,wchan:24,comm | grep ^D"
)
