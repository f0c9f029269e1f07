package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/array"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Why returns a job's reason, followed by its position in the queue.
func Why(j clientapi.Job, now time.Time) string {
	if standing := Standing(j, now); standing != "" {
		return Reason(j, now) + " (" + standing + ")"
	}
	return Reason(j, now)
}

// Reason returns a job's reason, preceded for an array by its task counts: "61/100, 1 failed, about 4m left".
// If results are waiting to be fetched, that is said first.
func Reason(j clientapi.Job, now time.Time) string {
	switch {
	case j.ResultsWaiting && j.Recipient != nil:
		return "its results are waiting for " + text.Clean(j.Recipient.Name) + "; " + baseReason(j, now)
	case j.ResultsWaiting:
		return "its results are waiting for `hecate get " + j.Ref.String() + "`; " + baseReason(j, now)
	}
	return baseReason(j, now)
}

func baseReason(j clientapi.Job, now time.Time) string {
	if j.Tasks == nil {
		return text.Clean(j.Reason)
	}
	words := fmt.Sprintf("%d/%d", j.Tasks.Ended, j.Tasks.Size)
	for _, state := range job.States {
		if n := j.Tasks.Counts[state]; n > 0 && state != job.Done && state != job.Queued {
			words += fmt.Sprintf(", %d %s", n, state)
		}
	}
	if left := j.Tasks.End.Sub(now); left > -2*time.Second { // an estimate that is overdue says nothing
		words += ", about " + Roughly(left) + " left"
	}
	if j.Reason == "" || j.Reason == string(j.State) {
		return words
	}
	return words + "; " + text.Clean(j.Reason)
}

// Ending describes an ended job in one line: "job 7 (make test) failed on gpu1: exit 2".
func Ending(j clientapi.Job, now time.Time) string {
	words := "job " + j.Ref.String() + " (" + text.Clean(j.Name) + ") " + j.State.Past()
	if j.Node != "" && j.Tasks == nil {
		words += " on " + j.Where()
	}
	if (j.State == job.Done || j.Reason == string(j.State)) && j.Tasks == nil && !j.ResultsWaiting {
		return words
	}
	return words + ": " + Reason(j, now)
}

// Standing describes a queued job's position: "3rd in line, starts in about 4m". Unknown parts are left out.
func Standing(j clientapi.Job, now time.Time) string {
	var parts []string
	if j.Place > 0 {
		parts = append(parts, ordinal(j.Place)+" in line")
	}
	if !j.Start.IsZero() {
		parts = append(parts, "starts in about "+Roughly(j.Start.Sub(now)))
	}
	return strings.Join(parts, ", ")
}

func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		suffix = [...]string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}

// Elapsed formats a job's wait or work time for a list, or "-".
func Elapsed(j clientapi.Job, now time.Time) string {
	elapsed, ok := j.Elapsed(now)
	switch {
	case !ok:
		return "-"
	case j.State.Ended() && elapsed < time.Minute:
		return units.Duration(elapsed)
	}
	return units.Age(elapsed)
}

// ListTitles holds the column titles of the job list.
var ListTitles = []string{"ID", "TYPE", "STATE", "NODE", "TIME", "NAME", "WHY"}

// AppendListed appends a job's line in the job list, with tabs between the cells. depth is as for Nested.
func AppendListed(list []byte, j *clientapi.Job, depth int, now time.Time) []byte {
	name := Nested(text.Clip(j.Name, 28), depth)
	if j.Params != nil { // a task's name is the same as its siblings'
		name = text.Clip(Params(j.Params), 100)
	}
	cells := [...]string{
		j.Ref.String(), j.Type, string(j.State), cmp.Or(j.Where(), "-"), Elapsed(*j, now), name, Why(*j, now),
	}
	for _, cell := range cells {
		list = append(append(list, text.Clean(cell)...), '\t')
	}
	list[len(list)-1] = '\n'
	return list
}

// afterState returns the text that follows a state's name. If reason starts with that name, the name is not repeated.
func afterState(state job.State, reason string) string {
	if rest, repeats := strings.CutPrefix(reason, string(state)); repeats {
		return rest
	}
	return ": " + reason
}

// Outcome says how a job ended, in words that can follow "job 7": "failed: exit 2" or "was cancelled".
func Outcome(j clientapi.Job) string {
	return j.State.Past() + afterState(j.State, j.Reason)
}

// Params returns a task's values in one line. A line of --each stands alone.
func Params(params array.Params) string {
	if len(params) == 1 && params[0].Name == "line" {
		return text.Clean(strings.ReplaceAll(params[0].Value, "\n", " "))
	}
	return text.Clean(params.String())
}

// Ports lists the ports of a running job on its node, or returns "".
func Ports(j clientapi.Job) string {
	var numbers []string
	for _, port := range j.OpenPorts() {
		numbers = append(numbers, strconv.Itoa(port))
	}
	return strings.Join(numbers, ", ")
}
