package describe

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/route"
)

// maxFileRows limits the rows about files, of which a large array has many.
const maxFileRows = 40

// Job lists a job's request, outcome and resource use, as `hecate show` prints them.
func Job(d clientapi.JobDetail, now time.Time) (rows Rows) {
	rows.Add("command", d.Request.Command)
	rows.Add("params", Params(d.Params))
	rows.Add("setup", d.Request.Options.Setup)
	rows.Add("python", d.Request.Python)
	rows.Add("container", d.Request.Options.Container)
	rows.Add("name", d.Request.Options.Name)
	rows.Add("type", d.Type)
	rows.Add("state", stateAndReason(d.State, Why(d.Job, now)))
	if d.Executor != "" && d.Node != "" {
		rows.Add("node", d.Where()+", by the "+string(d.Executor)+" executor")
	} else {
		rows.Add("node", d.Node)
	}
	rows.Add("directory", d.Whereabouts.Dir)
	rows.Add("port", Ports(d.Job))
	rows.Add("asked", d.Request.Options.Describe())
	rows.Add("submitted", d.Submitted.Local().Format(time.DateTime)+" from "+submitDir(d.Request))
	if parent, ok := d.Parent(); ok {
		rows.Add("parent", "job "+parent.String())
	}
	if d.Descendants > 0 {
		rows.Add("descendants", fmt.Sprintf("%d, of which %d ended", d.Descendants, d.Descendants-d.UnendedDescendants))
	}
	if git := d.Request.Git; git.Dirty {
		rows.Add("commit", git.Commit+", with uncommitted changes")
	} else {
		rows.Add("commit", git.Commit)
	}
	rows.Add("time", timing(d, now))
	if d.Cost > 0 {
		rows.Add("cost", units.Money(d.Cost)+", for its share of paid nodes")
	}
	rows.Add("checkpoint", checkpoint(d, now))
	rows.Add("gpu", GPU(d.GPU))
	if len(d.Gang.Nodes) > 1 && d.Usage != nil {
		rows.Add("usage", "is for one of its nodes")
	}
	rows.efficiency(d)
	rows.gang(d)
	if d.TaskDir != "" && len(d.Request.Options.Out) > 0 {
		rows.Add("results", d.TaskDir+"/")
	} else if d.Request.TaskDirs && len(d.Request.Options.Out) > 0 {
		rows.Add("results", "hecate-"+d.Ref.String()+"/, in a directory for each task")
	}
	for _, note := range d.Notes {
		rows.Add("files", note)
	}
	for _, earlier := range d.Earlier {
		outcome := stateAndReason(earlier.State, earlier.Reason)
		rows.Add("attempt "+strconv.Itoa(earlier.Attempt),
			"on "+cmp.Or(text.Ranges(job.NodesOf(earlier.Parts)), earlier.Node)+", "+outcome)
	}
	for _, files := range d.Files[max(0, len(d.Files)-maxFileRows):] {
		writer := "attempt " + strconv.Itoa(files.Attempt)
		if files.Task != nil && d.Tasks != nil {
			writer = fmt.Sprintf("task %d, %s", *files.Task, writer)
		}
		rows.Add(writer+" wrote", Files(files))
	}
	if hidden := len(d.Files) - maxFileRows; hidden > 0 {
		rows.Add("", "--json lists "+strconv.Itoa(hidden)+" more")
	}
	return rows
}

// checkpoint describes the queue's copy of a job's checkpoint.
func checkpoint(d clientapi.JobDetail, now time.Time) string {
	c, dir := d.Checkpoint, d.Request.Checkpoint
	switch {
	case dir == "":
		return ""
	case c == nil && d.State.Ended():
		return dir + ", of which the queue has no copy"
	case c == nil:
		return dir + ", not copied yet"
	}
	size, age := units.Bytes(c.Bytes)+" in "+text.Count(c.Files, "file"), units.Age(now.Sub(c.Taken))+" old"
	if c.Tasks > 0 {
		return fmt.Sprintf("%s of %s, %s, the latest %s", dir, text.Count(c.Tasks, "task"), size, age)
	}
	return fmt.Sprintf("%s, %s, %s, from attempt %d on %s", dir, size, age, c.Attempt, c.Node)
}

func submitDir(r clientapi.Request) string {
	if r.Client == "" {
		return r.Dir
	}
	return r.Dir + " on " + r.Client
}

func stateAndReason(state job.State, reason string) string {
	return string(state) + afterState(state, reason)
}

func timing(d clientapi.JobDetail, now time.Time) string {
	j := d.Job
	if j.Wait == nil {
		return ""
	}
	if j.Travel == nil {
		return "wait " + units.Duration(*j.Wait)
	}
	words := "travel " + units.Duration(*j.Travel) + ", wait " + units.Duration(*j.Wait)
	if work, ok := j.Elapsed(now); ok {
		words += ", work " + units.Duration(work)
	}
	if d.Setup > 0 {
		words += ", of which setup " + units.Duration(d.Setup)
	}
	return words
}

// Steps returns a node's result at each of routing's four steps: "pass", "-" for a step that did not apply, the
// verdict's code at the step that decided, and "" for any later step.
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
