//go:build linux

package e2e

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

var (
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of the order of faults")
	chaosJobs   = flag.Int("chaos.jobs", 150, "jobs to have acknowledged, besides an array in each round")
	chaosFaults = flag.Int("chaos.faults", 12, "faults to cause")
)

// traced leaves a trace of every start and end where no fault reaches. Some take long enough to have
// their results synced. Its exit code follows from its numbers. One that was sent an input writes a result from it.
const traced = `#!/bin/sh
me="$HECATE_JOB_ID${HECATE_TASK_ID:+_}$HECATE_TASK_ID"
n=$((HECATE_JOB_ID + ${HECATE_TASK_ID:-0}))
echo "$me" >>/srv/starts
case ${HECATE_TASK_ID:-$((n % 20))}$HECATE_TASK_ID in 0) sleep 1.1 ;; 1 | 2 | 3 | 4) sleep 0.2 ;; esac
[ ! -e input ] || echo "$me $(cat input)" >"result-$me" || exit 9
echo "$me" >>/srv/ends
exit $((n % 7 == 0 ? 3 : 0))
`

// noRoomCode is its exit code if it could not write its result.
const noRoomCode = 9

// chaos is a desk and three peers, all of which run jobs.
type chaos struct {
	t      *testing.T
	random *rand.Rand
	hosts  []*testnet.Host
	// mayLose names the nodes that have had a fault which can take a result with it.
	mayLose map[string]bool
	// filled names those whose disks have been full.
	filled   map[string]bool
	versions int
}

// A fault returns what ends it.
type fault struct {
	name  string
	cause func(*chaos, *testnet.Host) (mend func())
}

func signalling(signal, pattern string, loses bool) func(*chaos, *testnet.Host) func() {
	return func(c *chaos, h *testnet.Host) func() {
		if pattern == coordinators || pattern == sshs {
			h = c.hosts[0]
		}
		c.mayLose[h.Name] = c.mayLose[h.Name] || loses
		h.Try("pkill -" + signal + " -f '" + pattern + "'")
		return func() { h.Try("pkill -CONT -f '" + pattern + "'") }
	}
}

const coordinators, agents, keepers, sshs = "[s]erve coordinator", "[s]erve agent", "[h]ecate keeper", "^ssh "

var faults = []fault{
	{"kill coordinator", signalling("KILL", coordinators, false)}, {"freeze coordinator", signalling("STOP", coordinators, false)},
	{"kill agent", signalling("KILL", agents, false)}, {"freeze agent", signalling("STOP", agents, false)},
	{"kill keepers", signalling("KILL", keepers, true)}, {"freeze keepers", signalling("STOP", keepers, false)},
	{"kill ssh", signalling("KILL", sshs, false)}, {"freeze ssh", signalling("STOP", sshs, false)},
	{"cut cable", func(_ *chaos, h *testnet.Host) func() {
		h.Cut()
		return h.Mend
	}},
	{"cut power", func(c *chaos, h *testnet.Host) func() {
		c.mayLose[h.Name] = true
		h.PowerOff()
		return h.PowerOn
	}},
	{"fill disk", func(c *chaos, h *testnet.Host) func() {
		c.filled[h.Name] = true
		h.Try("cd .local; fallocate -l $(($(df -k --output=avail . | tail -1) - 1024))K filler; cat /dev/zero >filler2")
		return func() { h.Run("rm -f .local/filler .local/filler2") }
	}},
	{"upgrade", func(c *chaos, _ *testnet.Host) func() {
		c.install()
		return func() {}
	}},
}

// install gives the desk a newer version than it has had. Changing the number in a build is much quicker than linking another.
func (c *chaos) install() {
	const first = "9.1000.0"
	build, err := os.ReadFile(program(c.t, first))
	path := filepath.Join(c.t.TempDir(), "hecate")
	if c.versions++; err != nil || os.WriteFile(path, bytes.ReplaceAll(build, []byte(first), fmt.Appendf(nil, "9.%d.0", 1000+c.versions)), 0o755) != nil {
		c.t.Fatal("cannot make another version: ", err)
	}
	c.hosts[0].Install(path, "hecate")
}

func newChaos(t *testing.T) *chaos {
	l := newLAN(t)
	c := &chaos{t: t, random: rand.New(rand.NewPCG(*chaosSeed, 0)), mayLose: map[string]bool{}, filled: map[string]bool{}}
	table := "[triage]\nauto_drain = false\n"
	for _, name := range []string{"desk", "n1", "n2", "n3"} {
		h := l.bare(name, "sh")
		h.AddDisk()
		c.hosts, table = append(c.hosts, h), table+"[node."+name+"]\nslots = 2\n"
	}
	c.install()
	setTable(c.hosts[0], table)
	c.hosts[0].Write("traced", traced)
	c.hosts[0].Run("cp traced /srv; touch /srv/starts /srv/ends /srv/acknowledged; hecate add --yes 'n[1-3]'")
	c.hosts[0].Run("git init -q " + chaosProject + "; cd " + chaosProject + "; echo 'result-*' >.gitignore; head -c 1000000 /dev/urandom >bulk")
	for _, h := range c.hosts {
		h.Root("sync -f .local; sync -f .")
	}
	return c
}

// chaosProject is on the disk that the faults fill and crash.
const chaosProject = ".local/project"

// withFiles returns a line that submits a job with a new input and a result. The job's name is its input.
func withFiles(flags string) string {
	return `(cd ` + chaosProject + `; word=input-$(date +%N); echo $word >input && hecate submit --name $word --out 'result-*' ` + flags + ` -- /srv/traced)`
}

// round submits jobs, and causes a fault in the middle of that. One in eight lasts long enough for a node to be found silent.
func (c *chaos) round(jobs int, f fault) {
	victim, before, during := c.hosts[c.random.IntN(len(c.hosts))], c.random.IntN(jobs), time.Duration(c.random.IntN(1500))*time.Millisecond
	if c.random.IntN(8) == 0 {
		during += 9 * time.Second
	}
	c.t.Logf("%s, on %s unless it is the desk's, for %v", f.name, victim.Name, during)
	submit := func(count int) string {
		return fmt.Sprintf(`for i in $(seq %d); do if [ $((i %% 3)) = 1 ]; then %s; else hecate submit -- /srv/traced; fi; done >>/srv/acknowledged`, count, withFiles(""))
	}
	array := "hecate submit --array 1-100 -- /srv/traced"
	if c.random.IntN(2) == 0 {
		array = withFiles("--array 1-100")
	}
	c.hosts[0].Try(submit(before) + "; " + array + " >>/srv/acknowledged")
	wait := c.hosts[0].Start(submit(jobs - before))
	time.Sleep(time.Duration(c.random.IntN(150)) * time.Millisecond) // these pauses are the faults' timing, and wait for nothing
	mend := f.cause(c, victim)
	time.Sleep(during)
	mend()
	wait()
}

func (c *chaos) lines(file string) map[string]int {
	counts := map[string]int{}
	for line := range strings.FieldsSeq(c.hosts[0].Run("cat /srv/" + file)) {
		counts[line]++
	}
	return counts
}

func TestChaos(t *testing.T) {
	c := newChaos(t)
	desk, caused := c.hosts[0], 0
	for ; caused < *chaosFaults; caused++ {
		if caused%len(faults) == 0 { // so that even a short run has every kind
			c.random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		}
		missing := *chaosJobs + caused - len(c.lines("acknowledged"))
		c.round(max(2, missing/(*chaosFaults-caused)+1), faults[caused%len(faults)])
	}
	desk.Run(fmt.Sprintf("for i in $(seq %d); do hecate submit -- /srv/traced; done >>/srv/acknowledged", *chaosJobs+caused-len(c.lines("acknowledged"))))
	for left := len(c.lines("acknowledged")) + caused; left > 0; { // it gives up only when the queue stands still
		testutil.Await(t, "the queue to move", func() (string, bool) {
			listed := desk.Run("hecate jobs --state queued,running")
			before := left
			left = min(left, strings.Count(listed, "\n"))
			return text.Clip(listed, 3000) + "\n" + desk.Run("hecate nodes"), left < before
		})
	}
	t.Logf("seed %d, %d faults: %v", *chaosSeed, caused, c.audit())

	desk.Await("hecate nodes | grep -c ' 0/2 '", "^4$")
	desk.Run("hecate clean --results") // after a power cut, files that were fetched may look new
	desk.Await("hecate nodes --json | grep -c '\"version\": \"9."+strconv.Itoa(1000+c.versions)+"'", "^4$")
	for _, h := range c.hosts {
		h.Await("cd .local/state/hecate/*/jobs/..; find jobs files owed -mindepth 1 ! -name '.register-*' 2>/dev/null; pgrep -fa '/srv/[t]raced|^sleep'; echo end", `\Aend`)
		if crashes := h.Try("grep -h -A30 -e '^goroutine ' -e 'DATA RACE' .local/state/hecate/*/*.log").Stdout; crashes != "" {
			t.Errorf("on %s:\n%s", h.Name, crashes)
		}
	}
	for _, h := range c.hosts {
		h.Run("$(ls -t .local/state/hecate/bin/*/hecate | head -1) stop")
		h.Await("pgrep -a '^hecate|^ssh$'; ls -A .local/state/hecate/*/jobs; echo end", `\Aend`)
	}
}

type tracedJob struct {
	jobJSON
	ID, Name       string
	Tasks          map[string]int
	Notes          []string
	ResultsWaiting bool `json:"results_waiting"`
}

// auditResults checks that a job's results are here and right, once those that wait have been fetched.
// It allows for a wrong one only if hecate said that a power cut may have damaged it.
func (c *chaos) auditResults(j tracedJob, units []tracedJob, counts map[string]int) {
	desk := c.hosts[0]
	if j.ResultsWaiting {
		counts["jobs with results waiting"]++
		desk.Try("cd " + chaosProject + "; hecate get " + j.ID)
	}
	doubted := strings.Contains(strings.Join(j.Notes, ""), "may be incomplete")
	delivered := strings.Split(desk.Try("cd "+chaosProject+"; grep -aH '' result-"+j.ID+" result-"+j.ID+"_*").Stdout, "\n")
	for _, u := range units {
		switch {
		case u.State == "lost":
		case slices.Contains(delivered, "result-"+u.ID+":"+u.ID+" "+j.Name):
			counts["results"]++
		case doubted && c.mayLose[*u.Node]:
			counts["results damaged, and said to be"]++
		case c.filled[*u.Node] && u.ExitCode != nil && *u.ExitCode == noRoomCode:
		default:
			c.t.Errorf("the result of %s is missing or wrong; its job's notes are %q", u.ID, j.Notes)
		}
	}
}

// audit checks every acknowledged job and task against the traces, and counts them by kind and state.
func (c *chaos) audit() map[string]int {
	desk, counts := c.hosts[0], map[string]int{}
	acknowledged, starts, ends := c.lines("acknowledged"), c.lines("starts"), c.lines("ends")
	for id, times := range starts {
		if times > 1 {
			c.t.Errorf("%s started %d times", id, times)
		}
	}
	for _, j := range decode[[]tracedJob](c.t, desk.Run("hecate jobs --all --json")) {
		if acknowledged[j.ID]--; acknowledged[j.ID] == 0 {
			delete(acknowledged, j.ID)
		} else if acknowledged[j.ID] < 0 { // it was saved, and its submitter died first
			delete(acknowledged, j.ID)
			counts["unacknowledged"]++
		}
		kind, units := "jobs", []tracedJob{j}
		if j.Tasks != nil {
			kind, units = "tasks", decode[[]tracedJob](c.t, desk.Run("hecate jobs --json "+j.ID))
		}
		if strings.HasPrefix(j.Name, "input-") {
			c.auditResults(j, units, counts)
		}
		for _, u := range units {
			if counts[kind+" "+u.State]++; !c.honest(u, ends[u.ID] == 1) {
				c.t.Errorf("%s is %s (%s), after %d starts and %d ends", u.ID, u.State, u.Reason, starts[u.ID], ends[u.ID])
			}
		}
	}
	if len(acknowledged) > 0 {
		c.t.Errorf("these ids were printed twice, or are gone: %v", acknowledged)
	}
	return counts
}

func (c *chaos) honest(u tracedJob, ended bool) bool {
	if u.State == "lost" {
		return u.Node != nil && c.mayLose[*u.Node]
	} else if u.ExitCode != nil && *u.ExitCode == noRoomCode {
		return c.filled[*u.Node]
	}
	sum := 0
	for part := range strings.SplitSeq(u.ID, "_") {
		n, _ := strconv.Atoi(part)
		sum += n
	}
	if sum%7 == 0 {
		return ended && u.State == "failed" && u.ExitCode != nil && *u.ExitCode == 3
	}
	return ended && u.State == "done"
}
