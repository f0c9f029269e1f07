package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// Why returns a job's reason, followed by where it stands in the queue.
func Why(j clientapi.Job, now time.Time) string {
	if standing := Standing(j, now); standing != "" {
		return Reason(j, now) + " (" + standing + ")"
	}
	return Reason(j, now)
}

// Reason returns a job's reason, led by an array's counts: "61/100, 1 failed, about 4m left".
// Results that are waiting come before all else.
func Reason(j clientapi.Job, now time.Time) string {
	if j.ResultsWaiting {
		return "its results are waiting for `hecate get " + j.Ref.String() + "`; " + reason(j, now)
	}
	return reason(j, now)
}

func reason(j clientapi.Job, now time.Time) string {
	if j.Tasks == nil {
		return text.Clean(j.Reason)
	}
	words := fmt.Sprintf("%d/%d", j.Tasks.Ended, j.Tasks.Size)
	for _, state := range job.States {
		if n := j.Tasks.Counts[state]; n > 0 && state != job.Done && state != job.Queued {
			words += fmt.Sprintf(", %d %s", n, state)
		}
	}
	if !j.Tasks.End.IsZero() {
		words += ", about " + units.Age(max(time.Second, j.Tasks.End.Sub(now))) + " left"
	}
	if j.Reason == "" || j.Reason == string(j.State) {
		return words
	}
	return words + "; " + text.Clean(j.Reason)
}

// Ending gives a job that has ended in a line: "job 7 (make test) failed on gpu1: exit 2".
func Ending(j clientapi.Job, now time.Time) string {
	words := "job " + j.Ref.String() + " (" + text.Clean(j.Name) + ") " + j.State.Past()
	if j.Node != "" && j.Tasks == nil {
		words += " on " + j.Node
	}
	if (j.State == job.Done || j.Reason == string(j.State)) && j.Tasks == nil && !j.ResultsWaiting {
		return words
	}
	return words + ": " + Reason(j, now)
}

// Standing gives "3rd in line, starts in about 4m", or as much of it as is known.
func Standing(j clientapi.Job, now time.Time) string {
	var parts []string
	if j.Place > 0 {
		parts = append(parts, ordinal(j.Place)+" in line")
	}
	if !j.Start.IsZero() {
		parts = append(parts, "starts in about "+units.Age(max(time.Second, j.Start.Sub(now))))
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

// Elapsed gives a job's time for a list, or "-".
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

// ListTitles heads a list of jobs.
var ListTitles = []string{"ID", "TYPE", "STATE", "NODE", "TIME", "NAME", "WHY"}

// AppendListed adds a job's line of that list, with tabs between its cells.
func AppendListed(list []byte, j *clientapi.Job, now time.Time) []byte {
	for _, cell := range [...]string{j.Ref.String(), j.Type, string(j.State), cmp.Or(j.Node, "-"), Elapsed(*j, now), text.Clip(j.Name, 28), Why(*j, now)} {
		list = append(append(list, text.Clean(cell)...), '\t')
	}
	list[len(list)-1] = '\n'
	return list
}

// mostPlaces bounds the lines about the files of a large array.
const mostPlaces = 40

// Job lists what was asked for, what happened and what it cost.
func Job(d clientapi.JobDetail, now time.Time) (rows Rows) {
	rows.Add("command", d.Request.Command)
	rows.Add("setup", d.Request.Options.Setup)
	rows.Add("name", d.Request.Options.Name)
	rows.Add("type", d.Type)
	rows.Add("state", ending(d.State, Why(d.Job, now)))
	if d.Executor != "" && d.Node != "" {
		rows.Add("node", d.Node+", by the "+string(d.Executor)+" executor")
	} else {
		rows.Add("node", d.Node)
	}
	rows.Add("asked", d.Request.Options.Describe())
	rows.Add("submitted", d.Submitted.Local().Format(time.DateTime)+" from "+d.Request.Dir)
	if git := d.Request.Git; git.Dirty {
		rows.Add("commit", git.Commit+", with uncommitted changes")
	} else {
		rows.Add("commit", git.Commit)
	}
	rows.Add("time", timing(d.Job, now))
	rows.efficiency(d)
	for _, note := range d.Notes {
		rows.Add("files", note)
	}
	for _, earlier := range d.Earlier {
		rows.Add("attempt "+strconv.Itoa(earlier.Attempt), "on "+earlier.Node+", "+ending(earlier.State, earlier.Reason))
	}
	for _, files := range d.Files[max(0, len(d.Files)-mostPlaces):] {
		rows.Add("attempt "+strconv.Itoa(files.Attempt)+" wrote", Files(files))
	}
	if hidden := len(d.Files) - mostPlaces; hidden > 0 {
		rows.Add("", "--json lists "+strconv.Itoa(hidden)+" more")
	}
	return rows
}

func ending(state job.State, reason string) string { return string(state) + afterState(state, reason) }

// afterState returns a reason as it reads after the name of a state, without saying that name twice.
func afterState(state job.State, reason string) string {
	if rest, repeats := strings.CutPrefix(reason, string(state)); repeats {
		return rest
	}
	return ": " + reason
}

// Outcome words how a job ended so that it follows "job 7", as in "failed: exit 2" or "was cancelled".
func Outcome(j clientapi.Job) string {
	return j.State.Past() + afterState(j.State, j.Reason)
}

func timing(j clientapi.Job, now time.Time) string {
	if j.Wait == nil {
		return ""
	} else if j.Travel == nil {
		return "wait " + units.Duration(*j.Wait)
	}
	words := "travel " + units.Duration(*j.Travel) + ", wait " + units.Duration(*j.Wait)
	if work, ok := j.Elapsed(now); ok {
		words += ", work " + units.Duration(work)
	}
	return words
}

// Steps gives what each of routing's four steps made of a node: "pass", a
// verdict's code where it stopped, and "" for a step that it did not reach.
func Steps(d *route.Decision, v route.Verdict) (steps [4]string) {
	for i := range int(v.Step) - 1 {
		steps[i] = "pass"
	}
	if v.Step == route.Preference {
		steps[route.MeasuredHistory-1] = "-" // history did not decide
	}
	if d.Basis == route.Pinned && v.Code == route.Chosen {
		return [4]string{"pass", "pass", "-", string(v.Code)}
	}
	steps[min(max(v.Step, 1), 4)-1] = string(v.Code)
	return steps
}
