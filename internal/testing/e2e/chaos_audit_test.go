//go:build linux

package e2e

import (
	"slices"
	"strconv"
	"strings"

	"hecate/internal/testing/testutil"
)

// audit checks every acknowledged job and task against the traces. It returns counts by kind and state.
func (c *chaos) audit() map[string]int {
	counts, names := map[string]int{}, map[string]bool{}
	acknowledged, starts, ends := c.readTrace("acknowledged"), c.readTrace("starts"), c.readTrace("ends")
	for id, times := range starts {
		if times > 1 {
			c.t.Errorf("%s started %d times", id, times)
		}
	}
	for _, j := range decode[[]jobJSON](c.t, c.desk.Run("hecate jobs --all --json")) {
		switch acknowledged[j.ID] {
		case 0: // the job was saved, but its submitter died before it printed the id
			counts["unacknowledged"]++
		case 1:
			delete(acknowledged, j.ID)
		}
		kind, tasks := "jobs", []jobJSON{j}
		if j.Tasks != nil {
			kind, tasks = "tasks", decode[[]jobJSON](c.t, c.desk.Run("hecate jobs --json "+j.ID))
		}
		if strings.HasPrefix(j.Name, "input-") {
			if names[j.Name] {
				c.t.Errorf("the submission of %s made more than one job", j.Name)
			}
			names[j.Name] = true
			c.auditResults(j, tasks, counts)
		}
		for _, task := range tasks {
			counts[kind+" "+task.State]++
			if !c.stateIsCorrect(task, ends[task.ID] == 1) {
				c.t.Errorf("%s is %s (%s), after %d starts and %d ends",
					task.ID, task.State, task.Reason, starts[task.ID], ends[task.ID])
			}
		}
	}
	if len(acknowledged) > 0 {
		c.t.Errorf("these ids were printed twice, or are gone: %v", acknowledged)
	}
	return counts
}

// auditResults fetches any results of a job that are waiting, and checks that all are present and right. It allows a
// wrong result only if hecate said that a power cut may have damaged it. tasks holds the job itself if it is no array.
func (c *chaos) auditResults(j jobJSON, tasks []jobJSON, counts map[string]int) {
	submitter := c.desk
	if strings.HasPrefix(j.Name, "input-laptop") {
		submitter = c.laptop
		counts["jobs with files from the laptop"]++
	}
	if j.ResultsWaiting {
		counts["jobs with results waiting"]++
		submitter.Try("cd " + chaosProject + "; hecate get " + j.ID)
	}
	warned := strings.Contains(strings.Join(j.Notes, ""), "may be incomplete")
	results := submitter.Try("cd " + chaosProject + "; grep -aH '' result-" + j.ID + " result-" + j.ID + "_*")
	delivered := strings.Split(results.Stdout, "\n")
	for _, task := range tasks {
		switch {
		case task.State == "lost":
		case slices.Contains(delivered, "result-"+task.ID+":"+task.ID+" "+j.Name):
			counts["results"]++
		case warned && c.mayLose[*task.Node]:
			counts["results damaged, and said to be"]++
		case c.filled[*task.Node] && task.exitedWith(noRoomCode):
		default:
			c.t.Errorf("the result of %s is missing or wrong; its job's notes are %q", task.ID, j.Notes)
		}
	}
}

// stateIsCorrect reports whether the final state of a job or task agrees with what tracedScript does for its id, or is
// explained by a fault on its node. ended says whether the script recorded its end exactly once.
func (c *chaos) stateIsCorrect(task jobJSON, ended bool) bool {
	if task.State == "lost" {
		return task.Node != nil && c.mayLose[*task.Node]
	}
	if task.exitedWith(noRoomCode) {
		return c.filled[*task.Node]
	}
	sum := 0
	for part := range strings.SplitSeq(task.ID, "_") {
		n, _ := strconv.Atoi(part)
		sum += n
	}
	if sum%7 == 0 {
		return ended && task.State == "failed" && task.exitedWith(3)
	}
	return ended && task.State == "done"
}

// expectCleanEnd checks that every slot is free, every node is upgraded, no daemon has crashed, and no file or process
// is left behind.
func (c *chaos) expectCleanEnd() {
	c.desk.Await("hecate nodes | grep -c ' 0/2 '", "^4$")
	c.desk.Run("hecate clean --results") // after a power cut, files that were fetched may look unfetched
	c.desk.Await("ls .local/state/hecate/*/held; echo end", `\Aend`)
	c.laptop.Run("hecate jobs; hecate stop") // the laptop may have the newest version
	c.laptop.Await("pgrep -a '^hecate|^ssh$'; echo end", `\Aend`)
	c.desk.Await("hecate nodes --json | grep -c '\"version\": \"9."+strconv.Itoa(1000+c.installs)+"'", "^4$")
	for _, h := range c.hosts {
		testutil.Await(c.t, h.Name+" to have nothing left", func() (string, bool) {
			c.desk.Run("hecate clean --results " + h.Name) // a clean spares whatever the node has yet to be told is settled
			left := h.Try("cd .local/state/hecate/*/jobs/..; " +
				"find jobs files owed -mindepth 1 ! -name '.register-*' 2>/dev/null; pgrep -fa '/srv/[t]raced|^sleep'; echo end")
			return left.Stdout, strings.HasPrefix(left.Stdout, "end")
		})
		crashes := h.Try("grep -h -A30 -e '^goroutine ' -e 'DATA RACE' .local/state/hecate/*/*.log").Stdout
		if crashes != "" {
			c.t.Errorf("on %s:\n%s", h.Name, crashes)
		}
	}
	for _, h := range c.hosts {
		h.Run("$(ls -t .local/state/hecate/bin/*/hecate | head -1) stop")
		h.Await("pgrep -a '^hecate|^ssh$'; ls -A .local/state/hecate/*/jobs; echo end", `\Aend`)
	}
}
