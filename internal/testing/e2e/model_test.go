//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

var (
	modelSeed  = flag.Uint64("model.seed", 1, "the seed of the steps of TestNoFileIsEverLost")
	modelSteps = flag.Int("model.steps", 150, "how many steps it takes")
)

// modelJob appends a line that names its attempt to the file in its first argument. Each task has its own file. The job
// waits until the model releases it. If its second argument is "fails", its first attempt fails, except in task 2.
const modelJob = `#!/bin/sh
until [ -e /srv/go-$HECATE_JOB_ID ]; do sleep 0.02; done
mkdir -p out
echo "job-$HECATE_JOB_ID${HECATE_TASK_ID:+_}$HECATE_TASK_ID.$HECATE_ATTEMPT" >>"$1$HECATE_TASK_ID"
[ "$2$HECATE_ATTEMPT" != fails1 ] || [ "$HECATE_TASK_ID" = 2 ]
`

// modelFiles are the files that the user and the jobs write. Git ignores those in out, so they are never sent to a job.
var modelFiles = []string{"notes", "table", "out/model", "out/log"}

// fileModel acts as a user at a desk, at random. Every line that is written is unique, and files are only appended to.
// So a result contains all the lines of the file that it may replace, and no line should ever disappear. The exception
// is a result in an ignored file, which a later job's result may replace.
type fileModel struct {
	t      *testing.T
	random *rand.Rand
	desk   *testnet.Host
	nodes  []*testnet.Host

	userLines   []string // the lines that the user has written
	wantsResult []bool   // for each job, in order of id, whether it has --out
	held        []int    // the ids of the jobs that have not been released
	// replaceable holds the results that were in an ignored file when another job for that file was submitted.
	replaceable map[string]bool
	unplugged   *testnet.Host // or nil
}

// inProject logs a line, runs it in the project, and returns its stdout whatever its exit code.
func (m *fileModel) inProject(line string) string {
	m.t.Log(line)
	return m.desk.Try("cd p; " + line).Stdout
}

func (m *fileModel) randomFile() string { return modelFiles[m.random.IntN(len(modelFiles))] }

func (m *fileModel) randomJobID() string {
	return strconv.Itoa(1 + m.random.IntN(max(1, len(m.wantsResult))))
}

func (m *fileModel) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *fileModel) edit() {
	line := "user-" + strconv.Itoa(len(m.userLines))
	m.userLines = append(m.userLines, line)
	m.desk.Run("cd p; mkdir -p out; echo " + line + " >>" + m.randomFile() + m.pick("", "", "1"))
}

func (m *fileModel) rename() {
	m.inProject(m.pick(
		"mv -nT out ../best",
		"mv -nT ../best out",
		"mv -n "+m.randomFile()+" "+m.randomFile(),
		"mv -nT out ../saved-"+strconv.Itoa(m.random.Int()),
	))
}

func (m *fileModel) submit() {
	file := m.randomFile()
	wantsResult := m.random.IntN(4) > 0
	flags := m.pick("", "", "--retries 1", "--array 1-2", "--array 1-2 --retries 1")
	if wantsResult {
		flags += " --out " + file + " --out '" + file + "[12]'"
	}
	m.wantsResult = append(m.wantsResult, wantsResult)
	id := len(m.wantsResult)
	outcome := m.pick("succeeds", "succeeds", "fails")
	printed := m.inProject("hecate submit " + flags + " -- /srv/job " + file + " " + outcome)
	if printed != fmt.Sprintln(id) {
		m.t.Fatalf("the submit printed %q", printed)
	}
	if strings.HasPrefix(file, "out/") {
		for line := range strings.FieldsSeq(m.desk.Try("cd p; cat " + file + " " + file + "[12]").Stdout) {
			m.replaceable[line] = true
		}
	}
	m.held = append(m.held, id)
	if m.random.IntN(3) > 0 {
		m.release()
	}
}

// release lets the held jobs run. Half of the time it waits for the latest job, unless a node is unplugged.
func (m *fileModel) release() {
	for _, id := range m.held {
		m.inProject("touch /srv/go-" + strconv.Itoa(id))
	}
	m.held = nil
	if m.unplugged == nil && len(m.wantsResult) > 0 && m.random.IntN(2) == 0 {
		m.inProject("hecate wait " + strconv.Itoa(len(m.wantsResult)))
	}
}

func (m *fileModel) fault() {
	node := m.nodes[m.random.IntN(len(m.nodes))]
	m.plugIn()
	switch m.pick("cable", "agent", "coordinator", "power") {
	case "cable":
		node.Unplug()
		m.unplugged = node
	case "agent":
		node.Try("pkill -KILL -f '[s]erve agent'")
	case "coordinator":
		m.inProject("pkill -KILL -f '[s]erve coordinator'; while pgrep -f '[s]erve coordinator'; do sleep 0.01; done")
	default:
		node.PowerOff()
		node.PowerOn()
	}
}

func (m *fileModel) plugIn() {
	if m.unplugged != nil {
		m.unplugged.PlugIn()
	}
	m.unplugged = nil
}

func (m *fileModel) retry() { m.inProject("hecate retry " + m.randomJobID() + m.pick("", "", "_1")) }

func (m *fileModel) get() {
	m.plugIn() // otherwise the command would only wait for the node
	m.inProject("hecate get " + m.pick("", "", "--attempt 1 ") + m.randomJobID())
}

func (m *fileModel) clean() {
	m.plugIn() // as in get
	m.inProject("hecate clean " + m.pick("", "--results --logs", "--job "+m.randomJobID()))
}

// step takes one random action. An action is listed several times to make it more likely.
func (m *fileModel) step() {
	steps := []func(){
		m.submit, m.submit, m.submit, m.submit,
		m.edit, m.edit, m.edit,
		m.rename, m.rename,
		m.release,
		m.retry, m.retry,
		m.get, m.get,
		m.clean, m.clean,
		m.fault,
	}
	steps[m.random.IntN(len(steps))]()
}

// expectPresent fails the test unless each line is in one of the user's files.
func (m *fileModel) expectPresent(lines []string) {
	m.t.Helper()
	missing := func() []string {
		found := m.desk.Try("grep -rhE '^(user|job)-' --exclude='.hecate-part-*' p best saved-*")
		present := strings.Fields(found.Stdout)
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(present, line) })
	}
	if len(missing()) == 0 {
		return
	}
	if gone := missing(); len(gone) > 0 { // look again, because a delivery may rename a file during the search
		m.t.Fatalf("these are gone: %q\n%s", gone, m.desk.Try("hecate jobs --all; grep -r . p/[a-z]* best").Stdout)
	}
}

// expectedResults waits for every job and its delivery, and returns the lines that their results must have left.
func (m *fileModel) expectedResults() (lines []string) {
	for i, wantsResult := range m.wantsResult {
		id := strconv.Itoa(i + 1)
		if strings.Contains(m.inProject("hecate wait --json "+id), `"results_waiting": true`) {
			m.inProject("hecate get " + id)
		}
		for _, task := range decode[[]jobJSON](m.t, m.desk.Run("hecate jobs --json "+id)) {
			line := fmt.Sprintf("job-%s.%d", task.ID, task.Attempt)
			if wantsResult && (task.State == "done" || task.State == "failed") && !m.replaceable[line] {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func TestNoFileIsEverLost(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("[triage]\nauto_drain = false")
	initProject(t, desk)
	desk.Write("job", modelJob)
	desk.Run("cp job /srv")
	m := &fileModel{
		t:           t,
		random:      rand.New(rand.NewPCG(*modelSeed, 0)),
		desk:        desk,
		nodes:       []*testnet.Host{a, b},
		replaceable: map[string]bool{},
	}
	for range *modelSteps {
		m.step()
		m.expectPresent(m.userLines)
	}
	m.plugIn()
	m.release()
	results := m.expectedResults()
	m.expectPresent(slices.Concat(m.userLines, results))
	if len(results) == 0 {
		t.Error("no result was checked")
	}
	t.Logf("seed %d: %d lines of the user's and %d results are there", *modelSeed, len(m.userLines), len(results))
}
