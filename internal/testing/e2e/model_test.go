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

// modelJob appends a line that names its attempt to the file that it is given. Each task has its own file.
// It waits until the model lets it go, and fails in its first attempt if it is told to.
const modelJob = `#!/bin/sh
until [ -e /srv/go-$HECATE_JOB_ID ]; do sleep 0.02; done
mkdir -p out
echo "job-$HECATE_JOB_ID${HECATE_TASK_ID:+_}$HECATE_TASK_ID.$HECATE_ATTEMPT" >>"$1$HECATE_TASK_ID"
[ "$2$HECATE_ATTEMPT" != fails1 ] || [ "$HECATE_TASK_ID" = 2 ]
`

// modelFiles are what users and jobs write. Git ignores those in out, so jobs never see them.
var modelFiles = []string{"notes", "table", "out/model", "out/log"}

// fileModel is a user at a desk. Every line that is written is unique, and is only ever appended. So
// whatever hecate may replace lives on in the result, except an ignored result that a later job refreshes.
type fileModel struct {
	t      *testing.T
	random *rand.Rand
	desk   *testnet.Host
	nodes  []*testnet.Host
	// written holds the user's lines. jobs holds, by id, whether each asked for its result.
	written []string
	jobs    []bool
	held    []int
	// refreshable holds the results that were in an ignored file when a job for that file was submitted.
	refreshable map[string]bool
	cut         *testnet.Host
}

func (m *fileModel) do(line string) string {
	m.t.Log(line)
	return m.desk.Try("cd p; " + line).Stdout
}

func (m *fileModel) file() string { return modelFiles[m.random.IntN(len(modelFiles))] }

func (m *fileModel) job() string { return strconv.Itoa(1 + m.random.IntN(max(1, len(m.jobs)))) }

func (m *fileModel) pick(choices ...string) string { return choices[m.random.IntN(len(choices))] }

func (m *fileModel) edit() {
	m.written = append(m.written, "user-"+strconv.Itoa(len(m.written)))
	m.desk.Run("cd p; mkdir -p out; echo " + m.written[len(m.written)-1] + " >>" + m.file() + m.pick("", "", "1"))
}

func (m *fileModel) rename() {
	m.do(m.pick("mv -nT out ../best", "mv -nT ../best out", "mv -n "+m.file()+" "+m.file(), "mv -nT out ../saved-"+strconv.Itoa(m.random.Int())))
}

func (m *fileModel) submit() {
	file, asks := m.file(), m.random.IntN(4) > 0
	flags := m.pick("", "", "--retries 1", "--array 1-2", "--array 1-2 --retries 1")
	if asks {
		flags += " --out " + file + " --out '" + file + "[12]'"
	}
	m.jobs = append(m.jobs, asks)
	if id := m.do("hecate submit " + flags + " -- /srv/job " + file + " " + m.pick("succeeds", "succeeds", "fails")); id != fmt.Sprintln(len(m.jobs)) {
		m.t.Fatalf("the submit printed %q", id)
	}
	if strings.HasPrefix(file, "out/") {
		for line := range strings.FieldsSeq(m.desk.Try("cd p; cat " + file + " " + file + "[12]").Stdout) {
			m.refreshable[line] = true
		}
	}
	if m.held = append(m.held, len(m.jobs)); m.random.IntN(3) > 0 {
		m.release()
	}
}

// release lets the jobs go that are held, and waits for them unless a cable is cut.
func (m *fileModel) release() {
	for _, id := range m.held {
		m.do("touch /srv/go-" + strconv.Itoa(id))
	}
	if m.held = nil; m.cut == nil && len(m.jobs) > 0 && m.random.IntN(2) == 0 {
		m.do("hecate wait " + strconv.Itoa(len(m.jobs)))
	}
}

func (m *fileModel) fault() {
	node := m.nodes[m.random.IntN(len(m.nodes))]
	m.mend()
	switch fault := m.pick("cable", "agent", "coordinator", "power"); fault {
	case "cable":
		node.Cut()
		m.cut = node
	case "agent":
		node.Try("pkill -KILL -f '[s]erve agent'")
	case "coordinator":
		m.do("pkill -KILL -f '[s]erve coordinator'; while pgrep -f '[s]erve coordinator'; do sleep 0.01; done")
	default:
		node.PowerOff()
		node.PowerOn()
	}
}

func (m *fileModel) mend() {
	if m.cut != nil {
		m.cut.Mend()
	}
	m.cut = nil
}

func (m *fileModel) step() {
	asking := func(line func() string) func() {
		return func() {
			m.mend() // or the command would only wait
			m.do(line())
		}
	}
	get := asking(func() string { return "hecate get " + m.pick("", "", "--attempt 1 ") + m.job() })
	clean := asking(func() string { return "hecate clean " + m.pick("", "--results --logs", "--job "+m.job()) })
	retry := func() { m.do("hecate retry " + m.job() + m.pick("", "", "_1")) }
	steps := []func(){m.submit, m.submit, m.submit, m.submit, m.edit, m.edit, m.edit, m.rename, m.rename, m.release, retry, retry, get, get, clean, clean, m.fault}
	steps[m.random.IntN(len(steps))]()
}

// expectPresent fails unless each line is in some file of the user's.
func (m *fileModel) expectPresent(lines []string) {
	m.t.Helper()
	missing := func() []string {
		present := strings.Fields(m.desk.Try("grep -rhE '^(user|job)-' --exclude='.hecate-part-*' p best saved-*").Stdout)
		return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(present, line) })
	}
	if len(missing()) == 0 {
		return
	}
	if gone := missing(); len(gone) > 0 { // a second look, as a file may be renamed while it is looked for
		m.t.Fatalf("these are gone: %q\n%s", gone, m.desk.Try("hecate jobs --all; grep -r . p/[a-z]* best").Stdout)
	}
}

// asked waits for every job, finishes any delivery, and returns the lines of the results that must be there.
func (m *fileModel) asked() (lines []string) {
	for i, asks := range m.jobs {
		id := strconv.Itoa(i + 1)
		if strings.Contains(m.do("hecate wait --json "+id), `"results_waiting": true`) {
			m.do("hecate get " + id)
		}
		for _, u := range decode[[]tracedJob](m.t, m.desk.Run("hecate jobs --json "+id)) {
			if line := fmt.Sprintf("job-%s.%d", u.ID, u.Attempt); asks && (u.State == "done" || u.State == "failed") && !m.refreshable[line] {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

func TestNoFileIsEverLost(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("[triage]\nauto_drain = false")
	project(t, desk)
	desk.Write("job", modelJob)
	desk.Run("cp job /srv")
	m := &fileModel{t: t, random: rand.New(rand.NewPCG(*modelSeed, 0)), desk: desk, nodes: []*testnet.Host{a, b}, refreshable: map[string]bool{}}
	for range *modelSteps {
		m.step()
		m.expectPresent(m.written)
	}
	m.mend()
	m.release()
	results := m.asked()
	m.expectPresent(slices.Concat(m.written, results))
	if len(results) == 0 {
		t.Error("no result was checked")
	}
	t.Logf("seed %d: %d lines of the user's and %d results are there", *modelSeed, len(m.written), len(results))
}
