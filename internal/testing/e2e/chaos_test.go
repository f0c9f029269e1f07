//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

var (
	chaosSeed   = flag.Uint64("chaos.seed", 1, "the seed of the order of faults")
	chaosJobs   = flag.Int("chaos.jobs", 150, "how many jobs to submit, besides one array for each fault")
	chaosFaults = flag.Int("chaos.faults", len(faults), "how many faults to cause")
)

// tracedScript is the job that TestChaos runs. It records its start and its end in /srv, which no fault affects. Some
// jobs sleep long enough for their results to be synced. A job that was sent an input writes a result from it. The exit
// code is 3 if the job id plus the task id is a multiple of 7.
const tracedScript = `#!/bin/sh
me="$HECATE_JOB_ID${HECATE_TASK_ID:+_}$HECATE_TASK_ID"
n=$((HECATE_JOB_ID + ${HECATE_TASK_ID:-0}))
echo "$me" >>/srv/starts
case ${HECATE_TASK_ID:-$((n % 20))}$HECATE_TASK_ID in 0) sleep 1.1 ;; 1 | 2 | 3 | 4) sleep 0.2 ;; esac
[ ! -e input ] || echo "$me $(cat input)" >"result-$me" || exit 9
echo "$me" >>/srv/ends
exit $((n % 7 == 0 ? 3 : 0))
`

// noRoomCode is the exit code of tracedScript if it cannot write its result.
const noRoomCode = 9

// chaosProject is a git work tree on the disk that the faults fill and crash.
const chaosProject = ".local/project"

// chaos is a desk and three peers, all of which run jobs, and a laptop that uses the desk's queue.
type chaos struct {
	t      *testing.T
	random *rand.Rand
	desk   *testnet.Host
	laptop *testnet.Host
	hosts  []*testnet.Host // the desk and the peers
	// mayLose names the nodes that have had a fault that can lose a result.
	mayLose map[string]bool
	// filled names the nodes whose disks have been full.
	filled map[string]bool
	// installs counts the versions that have been installed.
	installs int
}

// TestChaos submits jobs while it causes faults, and then compares what hecate reports with what the jobs recorded.
func TestChaos(t *testing.T) {
	c := newChaos(t)
	// Each round submits one array besides its share of the jobs. A submit that a fault interrupts is made up for later.
	jobsLeft := func(rounds int) int { return *chaosJobs + rounds - len(c.readTrace("acknowledged")) }
	rounds := *chaosFaults
	for i := range rounds {
		if i%len(faults) == 0 { // go through a permutation, so that even a short run has every kind of fault
			c.random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
		}
		c.round(max(2, jobsLeft(i)/(rounds-i)+1), faults[i%len(faults)])
	}
	c.desk.Run(fmt.Sprintf("for i in $(seq %d); do hecate submit -- /srv/traced; done >>/srv/acknowledged",
		jobsLeft(rounds)))

	c.awaitEmptyQueue(len(c.readTrace("acknowledged")) + rounds)
	c.laptop.Try(deliverHeld)
	t.Logf("seed %d, %d faults: %v", *chaosSeed, rounds, c.audit())
	c.expectCleanEnd()
}

func newChaos(t *testing.T) *chaos {
	l := newLAN(t)
	c := &chaos{t: t, random: rand.New(rand.NewPCG(*chaosSeed, 0)), mayLose: map[string]bool{}, filled: map[string]bool{}}
	table := "[triage]\nauto_drain = false\n"
	for _, name := range []string{"desk", "n1", "n2", "n3"} {
		h := l.bare(name, "sh")
		h.AddDisk()
		c.hosts = append(c.hosts, h)
		table += "[node." + name + "]\nslots = 2\n"
	}
	c.desk, c.laptop = c.hosts[0], l.bare("laptop", "sh")
	c.laptop.AddDisk()
	c.installNextVersion(c.laptop)
	c.installNextVersion(c.desk)
	setTable(c.desk, table)
	c.desk.Write("traced", tracedScript)
	c.desk.Run("cp traced /srv; touch /srv/starts /srv/ends /srv/acknowledged; hecate add --yes 'n[1-3]'")
	c.laptop.Run("hecate use --yes desk")
	for _, h := range c.submitters() {
		h.Run("git init -q " + chaosProject + "; cd " + chaosProject +
			"; echo 'result-*' >.gitignore; head -c 1000000 /dev/urandom >bulk")
	}
	for _, h := range c.victims() {
		h.Root("sync -f .local; sync -f .") // the set-up must survive a power cut
	}
	return c
}

func (c *chaos) submitters() []*testnet.Host { return []*testnet.Host{c.desk, c.laptop} }

func (c *chaos) victims() []*testnet.Host { return append(slices.Clip(c.hosts), c.laptop) }

// submitWithFiles returns a shell command that submits a job with a new input and a result. The job's name is the
// content of its input.
func submitWithFiles(flags string) string {
	return `(cd ` + chaosProject + `; word=input-$(hostname)-$(date +%s%N); echo $word >input && ` +
		`hecate submit --name $word --out 'result-*' ` + flags + ` -- /srv/traced)`
}

// submitJobs returns a shell command that submits jobs, every third one with files, and records their ids.
func submitJobs(count int) string {
	return fmt.Sprintf(`for i in $(seq %d); do if [ $((i %% 3)) = 1 ]; then %s; `+
		`else hecate submit -- /srv/traced; fi; done >>/srv/acknowledged`, count, submitWithFiles(""))
}

// deliverHeld is a command that delivers, on the laptop, all the results that the desk holds for it.
const deliverHeld = "hecate get 1 nothing"

// round submits jobs and an array, and causes a fault while it does so. One fault in eight lasts long enough for the
// coordinator to mark a node as down.
func (c *chaos) round(jobs int, f fault) {
	victim := c.victims()[c.random.IntN(len(c.victims()))]
	submitter := c.submitters()[c.random.IntN(2)]
	if victim == c.laptop || f.remote {
		submitter = c.laptop
	}
	jobsBefore := c.random.IntN(jobs)
	duration := time.Duration(c.random.IntN(1500)) * time.Millisecond
	if c.random.IntN(8) == 0 {
		duration += 9 * time.Second
	}
	c.t.Logf("%s for %v; %s submits, and the chosen victim is %s", f.name, duration, submitter.Name, victim.Name)
	submitArray := "hecate submit --array 1-100 -- /srv/traced"
	if c.random.IntN(2) == 0 {
		submitArray = submitWithFiles("--array 1-100")
	}
	submitter.Try(submitJobs(jobsBefore) + "; " + submitArray + " >>/srv/acknowledged")
	wait := submitter.Start(submitJobs(jobs - jobsBefore))
	defer c.laptop.Start(deliverHeld)()

	// These sleeps set the fault's timing. They do not wait for anything.
	time.Sleep(time.Duration(c.random.IntN(150)) * time.Millisecond)
	repair := f.cause(c, victim)
	time.Sleep(duration)
	repair()
	wait()
}

// awaitEmptyQueue waits until no job is queued or running, given an upper bound on their number. It gives up only if
// the queue stops shrinking.
func (c *chaos) awaitEmptyQueue(left int) {
	for left > 0 {
		testutil.Await(c.t, "the queue to move", func() (string, bool) {
			listed := c.desk.Run("hecate jobs --state queued,running")
			before := left
			left = min(left, strings.Count(listed, "\n"))
			return text.Clip(listed, 3000) + "\n" + c.desk.Run("hecate nodes"), left < before
		})
	}
}

// readTrace returns how many times each id appears in a file in /srv.
func (c *chaos) readTrace(file string) map[string]int {
	counts := map[string]int{}
	for id := range strings.FieldsSeq(c.desk.Run("cat /srv/" + file)) {
		counts[id]++
	}
	return counts
}
