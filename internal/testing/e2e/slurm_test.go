//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

// cluster is a desk with one slot, and a cluster of two compute nodes behind the login host "hpc". The hosts share
// /srv, but not their homes.
type cluster struct {
	lan
	desk, hpc *testnet.Host
	compute   []*testnet.Host
}

// loggingWrapper wraps squeue and sbatch, and logs each call to /srv/calls. While /srv/stall exists, sbatch submits its
// job, creates /srv/stalled and hangs without printing the job's id.
const loggingWrapper = `#!/bin/sh
echo "${0##*/} $*" >>/srv/calls
[ "${0##*/}" = sbatch ] && [ -e /srv/stall ] || exec "/usr/bin/${0##*/}" "$@"
/usr/bin/sbatch "$@" >/dev/null
touch /srv/stalled
exec sleep 600
`

// newCluster starts a cluster and adds it to the desk. settings go in slurm.conf, and entry in the table's [node.hpc].
func newCluster(t *testing.T, settings, entry string) cluster {
	l := newLAN(t)
	c := cluster{l, l.host("desk", "bash"), l.bare("hpc", "bash"), []*testnet.Host{l.bare("c1", "bash"), l.bare("c2", "bash")}}
	c.hpc.Slurm(settings, c.compute...)
	c.hpc.Write("wrapper", loggingWrapper)
	c.hpc.Install(c.hpc.Path("wrapper"), "squeue")
	c.hpc.Install(c.hpc.Path("wrapper"), "sbatch")
	c.configure("slurm = { stage_dir = '/srv/stage' }\n" + entry)
	expect(t, c.desk.Try("hecate add --yes hpc"), 0, "main: 16 idle, 0 allocated")
	return c
}

// configure rewrites the desk's table, with extra lines for [node.hpc].
func (c cluster) configure(entry string) {
	setTable(c.desk, "[node.desk]\nslots = 1\n[node.hpc]\nssh = 'hpc'\nexecutors = ['slurm']\n"+entry)
}

// sharedGate is like gate, but waits for /srv/go, which every host sees.
const sharedGate = "until [ -e /srv/go ]; do sleep 0.1; done"

// startJob submits a job that waits at sharedGate, and returns Slurm's id for it once it runs. id is the id that hecate
// will give the job.
func (c cluster) startJob(id int, flags string) string {
	c.t.Helper()
	c.desk.Run("hecate submit --node hpc " + flags + " '" + sharedGate + "'")
	return c.awaitSlurmID(id, "running")
}

// awaitSlurmID waits until a job is in a state and has been handed to Slurm, and returns Slurm's id for it.
func (c cluster) awaitSlurmID(id int, state string) string {
	c.t.Helper()
	listing := c.desk.Await(fmt.Sprint("hecate jobs ", id), state+` .*Slurm job \d+`)
	_, rest, _ := strings.Cut(listing, "Slurm job ")
	return strings.TrimRight(strings.Fields(rest)[0], ";")
}

func TestSlurmPassesTheExecutorsContract(t *testing.T) {
	l := newLAN(t)
	hpc := l.bare("hpc", "bash")
	hpc.Install(testnet.Build(t, nil, "test", "-c", "hecate/exec"), "exec.test")
	hpc.Slurm("", hpc)
	result := hpc.Try("HECATE_TEST_SLURM=1 TMPDIR=$HOME exec.test -test.v -test.run Contract/slurm")
	expect(t, result, 0)
	if strings.Count(result.Stdout, "--- PASS: TestContract/slurm") < 12 {
		t.Errorf("too little of it ran: %s", result)
	}
}

func TestFirstJobsOnACluster(t *testing.T) {
	c := newCluster(t, "", "burst_after = '2s'")
	desk := c.desk
	expect(t, desk.Try("hecate nodes --json"), 0,
		`"ram_gb": 64`, `"ram_gb": "detected"`, `"idle_cores": 16`, `"fast"`)

	// Job 1 is too large for the desk. Its files, variable, limits, output and exit code all pass through Slurm.
	desk.Run("git init -q project && echo hello >project/in")
	expect(t, desk.Try(`cd project && hecate run --cpus 4 --mem 1G --time 90s --env K=secret --out 'out' -- `+
		`sh -c 'cat in; hostname >out; echo $K $SLURM_CPUS_PER_TASK >&2; exit 3'`),
		3, "run: default: hpc, at once, as no other node can ever run it", "hello", "secret 4")
	expect(t, desk.Try("cat project/out; hecate show 1"), 0, "c1\n", "by the slurm executor", "cpu ")
	expect(t, c.hpc.Try("cat /srv/calls"), 0, "--cpus-per-task=4 --mem=1024M --time=2 --no-requeue")

	// Job 2 takes the desk's only slot, so job 3 goes to the cluster after burst_after.
	expect(t, desk.Try("hecate submit '"+sharedGate+"'"), 0,
		"desk, the only node that fits (hpc: kept for jobs that have waited 2s)")
	expect(t, desk.Try("hecate run true"), 0, "hpc: takes it after 2s of waiting")
	expect(t, desk.Try("hecate why 3"), 0, "hpc, as it has waited 2s for the swarm")

	// What the cluster refuses.
	expect(t, desk.Try("hecate route --sensitive --cpus 4"), 69, "hpc: not marked for sensitive jobs")
	expect(t, desk.Try("hecate route --cpus 9"), 69, "has 8 cores on its largest machine, needs 9")
	expect(t, desk.Try("hecate profile --node hpc"), 1, "runs no benchmark")

	// Job 4 is a batch script that takes both compute nodes.
	desk.Write("two.sbatch", "#!/bin/sh\n#SBATCH -N 2 --ntasks=16 --output=two-%j.out\n"+
		"srun -n2 hostname | sort | xargs\necho job $SLURM_JOB_ID\n"+sharedGate)
	expect(t, desk.Try("mkdir own && mv two.sbatch own && cd own && hecate submit two.sbatch"), 0)
	id := c.awaitSlurmID(4, "running")
	desk.Await("hecate logs 4", "c1 c2")
	expect(t, desk.Try("hecate attach 4"), 1, "is a Slurm batch job, and those have no terminal")

	// Job 5 waits behind it in Slurm's queue, where the console cannot change its priority.
	desk.Run("hecate submit --node hpc true")
	desk.Await("hecate jobs 5",
		`queued .*Slurm job \d+ on hpc: it is next, and waits for nodes to come free \(Resources\)`)
	expect(t, desk.Try("hecate why 5"), 0, "waits for nodes to come free")
	console := desk.Terminal(120, 36)
	console.Keys("hecate", "Enter")
	console.Await("hpc +ready")
	console.Keys("j")
	console.Await(`2 machines, 16 cores +detected(?s:.*)main\* +0 +16`)
	console.Keys("2", "/", "queued", "Enter", "+")
	console.Await("job 5 has been handed to Slurm")

	desk.Run("touch /srv/go && hecate wait 2 4 5")
	expect(t, desk.Try("cat own/two-"+id+".out"), 0, "job "+id)
	type timesJSON struct {
		Wait   float64 `json:"wait_s"`
		Travel float64 `json:"travel_s"`
	}
	if times := decode[timesJSON](t, desk.Run("hecate show 5 --json")); times.Wait <= times.Travel {
		t.Errorf("its time in Slurm's queue counts as travel: %+v", times)
	}

	// Mistakes in the table: an unknown partition, and no shared stage directory.
	c.configure("slurm = { stage_dir = '/srv/stage', partition = 'nowhere' }")
	expect(t, desk.Try("hecate submit --node hpc true; hecate wait 6"), 69,
		"Slurm on hpc refused it: invalid partition specified: nowhere")
	c.configure("")
	expect(t, desk.Try("hecate retry 6 && hecate wait 6"), 126, "set stage_dir to a directory that they can see")

	if traces := c.hpc.Run("ls .local/state/hecate/*/"); strings.Contains(traces, "profiles") {
		t.Errorf("the login host was measured: %s", traces)
	}
}

func TestSlurmRefusalsReachTheSubmitterAndSuccessIsQuiet(t *testing.T) {
	c := newCluster(t, "", "")
	c.desk.Write("work/bad.sbatch", "#!/bin/sh\n#SBATCH -p nowhere\n")
	for range 8 {
		expect(t, c.desk.Try("cd work; hecate submit --node hpc bad.sbatch"), 69,
			"[pinned] reject", "invalid partition")
	}

	// A job that succeeds prints only the decision line.
	result := c.desk.Try("hecate run --node hpc true")
	if result.Code != 0 || strings.Count(result.Stderr, "\n") != 1 {
		t.Errorf("got %s", result)
	}

	c.configure("slurm = { stage_dir = '/nowhere/stage' }")
	expect(t, c.desk.Try("hecate run --node hpc true"), 126, "permission denied; check stage_dir")
}

func TestHomeIsSentOnlyOnRequestAndNeverItsKeys(t *testing.T) {
	desk := newCluster(t, "", "").desk
	desk.Write("list.sbatch", "#!/bin/sh\n#SBATCH -t 5\n"+
		"find . -type f ! -name '*.out' ! -path './.config/*' ! -path './.bash*' ! -name .profile | "+
		"sort | xargs echo has\n")
	desk.Write("data", "")
	expect(t, desk.Try("hecate run --node hpc list.sbatch"), 0, "a home is not sent unasked", "has\n")
	expect(t, desk.Try("hecate run --node hpc --in data list.sbatch"), 0, "has ./data\n")
	expect(t, desk.Try("hecate run --node hpc --workdir copy list.sbatch"), 0, "has ./data ./list.sbatch\n")
}

func TestSensitiveJobsAvoidSlurmEvenOnTheLoginHost(t *testing.T) {
	hpc := newLAN(t).host("hpc", "bash")
	hpc.Slurm("", hpc)
	setTable(hpc, "[node.hpc]\nexecutors = ['slurm']")
	expect(t, hpc.Try("hecate run --sensitive true"), 69, "not marked for sensitive jobs")
}

func TestJobOverThePartitionsTimeLimitWaitsForTheSwarm(t *testing.T) {
	c := newCluster(t, "", "")
	c.hpc.Root("scontrol update partitionname=main MaxTime=60")
	c.desk.Run("hecate submit --node desk '" + sharedGate + "'; hecate run --node hpc true")

	// Viewing the node in the console makes its agent run sinfo again, and so learn the new limit.
	console := c.desk.Terminal(120, 36)
	console.Keys("hecate", "Enter")
	console.Await("hpc +ready")
	console.Keys("j")
	c.desk.Await("hecate route --time 2h", "queue: .*hpc: allows 1h, needs 2h")
	expect(t, c.desk.Try("hecate route --time 1h"), 0, "run: default: hpc")
}

func TestArrayIsSplitToFitMaxArraySize(t *testing.T) {
	c := newCluster(t, "MaxArraySize=10", "")

	// The 25 tasks need three Slurm arrays. Task 20 fails once, and its retry is a fourth.
	expect(t, c.desk.Try(`hecate run --node hpc --array 5-29 'echo $HECATE_TASK_ID $SLURM_ARRAY_TASK_ID >>/srv/ran; `+
		`[ $HECATE_TASK_ID != 20 ] || [ $HECATE_ATTEMPT = 2 ]'`), 1, "25/25, 1 failed")
	expect(t, c.desk.Try("hecate retry 1 && hecate wait 1 && "+
		"awk '$1 == $2' /srv/ran | sort -u | wc -l; wc -l </srv/ran"), 0, "25\n26\n")
	expect(t, c.desk.Try("hecate run --node hpc --array 1-6%2 true"), 0)
	expect(t, c.hpc.Try("grep -o -e '--array=[^ ]*' /srv/calls | xargs"), 0,
		"--array=0-9 --array=0-9 --array=0-4 --array=0 --array=1-6%2\n")

	// Cancelling an array leaves nothing in Slurm or in the stage directory.
	c.desk.Run("hecate submit --node hpc --cpus 8 --array 1-9 '" + sharedGate + "'")
	c.desk.Await("hecate jobs", "0/9, 2 running")
	c.desk.Run("hecate cancel 3")
	c.hpc.Await("/usr/bin/squeue -h | wc -l; ls /srv/stage/.hecate-stage/*/pieces | wc -l", `\A0\n0\n`)

	// Tasks with their own directories keep to the limit too.
	expect(t, c.desk.Try("hecate run --node hpc --array 1-3%1 --task-dirs 'mkdir /srv/turn && sleep 1 && rmdir /srv/turn'"), 0)
}

func TestEachSlurmEndingMapsToTheRightState(t *testing.T) {
	c := newCluster(t, "", "")
	expectEnd := func(id, code int, words string) {
		t.Helper()
		expect(t, c.desk.Try(fmt.Sprint("hecate wait ", id)), code, words)
	}

	// Job 1 hits its time limit. Slurm checks limits only twice a minute, so its result is checked last.
	c.hpc.Root("scontrol update job=" + c.startJob(1, "--cpus 8") +
		" TimeLimit=1 && scontrol update job=1 EndTime=now+1")

	// Job 2 is cancelled while it runs.
	c.hpc.Run("scancel " + c.startJob(2, ""))
	expectEnd(2, 130, "was cancelled: by scancel, outside hecate")

	// Job 4 is cancelled while it is queued, and job 3 is preempted.
	c.startJob(3, "--cpus 8")
	c.desk.Run("hecate submit --node hpc true")
	c.hpc.Run("scancel " + c.awaitSlurmID(4, "queued"))
	expectEnd(4, 130, "by scancel")
	c.hpc.Run("/usr/bin/sbatch -p urgent -w c2 -c 8 -o /dev/null -D / --wrap true")
	expectEnd(3, 143, "failed: Slurm preempted it")

	// Job 5's node fails.
	c.hpc.Root("scontrol update node=$(/usr/bin/squeue -h -o %N -j " + c.startJob(5, "") + ") state=down reason=test")
	expectEnd(5, 125, "was lost: its compute node failed")
	expectEnd(1, 124, "timed out: stopped at the cluster's time limit")
}

func TestJobGetsTheVariablesOfTheTaskProlog(t *testing.T) {
	c := newCluster(t, "TaskProlog=/srv/prolog", "")
	c.hpc.Run(`printf '#!/bin/sh\necho export LOCAL_SCRATCH=/scratch/$SLURM_JOB_ID\necho export SHELL=/site\n' ` +
		`>/srv/prolog; chmod 755 /srv/prolog`)
	expect(t, c.desk.Try(`hecate run --node hpc 'echo "$LOCAL_SCRATCH $SHELL."'`), 0, "/scratch/1 /site.")
	expect(t, c.desk.Try(`hecate run --node hpc --env SHELL=/mine 'echo "$LOCAL_SCRATCH $SHELL."'`), 0,
		"/scratch/2 /mine.")
}

func TestSlurmMemoryKillIsReported(t *testing.T) {
	c := newCluster(t, "SelectTypeParameters=CR_Core_Memory\n"+
		"JobAcctGatherType=jobacct_gather/linux\n"+
		"JobAcctGatherFrequency=1\nJobAcctGatherParams=OverMemoryKill", "")
	c.configure("slurm = { stage_dir = '/srv/stage', options = ['--mem=60M'] }")
	expect(t, c.desk.Try(`hecate run --node hpc -- perl -e '$x = "x" x 2e8; sleep 600'; [ $? -gt 128 ]`), 0,
		"Slurm killed it for using more memory")
}

func TestClusterBehindALoginThatPrompts(t *testing.T) {
	c := newCluster(t, "", "")
	c.desk.Run("hecate stop && ssh-keygen -q -p -N sesame -f .ssh/id_ed25519 && hecate submit --node hpc hostname")
	c.desk.Await("hecate nodes", "hpc +down .* needs login")
	term := c.desk.Terminal(100, 20)
	term.Keys("hecate login hpc", "Enter")
	term.Await("Enter passphrase")
	term.Keys("sesame", "Enter")
	expect(t, c.desk.Try("hecate logs -f 1"), 0, "c1")
}

func TestLinkFailureDuringSbatchSubmitsOnce(t *testing.T) {
	c := newCluster(t, "", "")
	c.desk.Run("touch /srv/stall && hecate submit --node hpc 'echo ran >>/srv/ran'")
	c.hpc.Await("ls /srv/stalled", "stalled")
	c.desk.Unplug()
	c.desk.Await("hecate nodes", "hpc +down")
	c.hpc.Run("rm /srv/stall; pkill -x sleep")
	c.desk.PlugIn()
	expect(t, c.desk.Try("hecate wait 1 && cat /srv/ran && grep -c ^sbatch /srv/calls"), 0, "ran\n1\n")
}

func TestSlurmJobsSurviveFailuresOfHecateAndTheController(t *testing.T) {
	c := newCluster(t, "MinJobAge=2\nMessageTimeout=2", "")
	desk, hpc := c.desk, c.hpc

	// The agent crashes during an sbatch that has submitted the job but not yet printed its id.
	desk.Run("touch /srv/stall && hecate submit --node hpc 'echo ran >>/srv/ran; " + sharedGate + "; exit 7'")
	hpc.Await("ls /srv/stalled", "stalled")
	killDaemon(hpc, "agent")
	hpc.Run("rm /srv/stall; pkill -x sleep")
	c.awaitSlurmID(1, "running")

	// The controller freezes, with one job running and one yet to be submitted.
	hpc.Root("pkill -STOP slurmctld")
	desk.Run("hecate submit --node hpc 'echo second >>/srv/ran'")
	desk.Await("hecate nodes", "hpc +down .*Slurm does not answer")
	expect(t, desk.Try("hecate jobs 1"), 0, "running")
	hpc.Root("pkill -CONT slurmctld")
	expect(t, desk.Try("hecate wait 2"), 0)

	// Job 1 ends, and Slurm forgets it, while hecate is stopped.
	desk.Run("hecate stop")
	killDaemon(hpc, "agent")
	hpc.Run("touch /srv/go")
	hpc.Await("/usr/bin/squeue -h -t all -j 1 2>/dev/null | wc -l", `^0$`)
	expect(t, desk.Try("hecate wait 1"), 7)
	expect(t, hpc.Try("xargs </srv/ran; grep -c '^sbatch.*--job-name=echo ran' /srv/calls"), 0, "ran second\n1\n")
}
