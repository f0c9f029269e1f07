//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hecate/internal/host/version"
	"hecate/internal/testing/testnet"
)

// slurmPrelude comes before each call of one of Slurm's commands. `await ID STATE` waits for squeue to show that state.
const slurmPrelude = `export PATH=~/slurm:$PATH; mkdir -p /srv/w; cd /srv/w
await() { until squeue -h -t all -j $1 -o %T | grep -q $2; do sleep 0.05; done; }
`

// slurmSwarm returns a desk that has hecate's versions of Slurm's commands, and a peer with eight slots.
func slurmSwarm(l lan) (desk, peer *testnet.Host) {
	desk, peer = l.pair("[node.peer]\nslots = 8\n")
	desk.Run("hecate slurm-commands slurm")
	return desk, peer
}

var slurmTime = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// compareWithSlurm makes the calls in a file of testdata, one on each line, to a real Slurm and to hecate. Both must give
// the same output and exit codes, apart from times and users' ids.
func compareWithSlurm(t *testing.T, settings, file string) {
	own, _ := slurmSwarm(newLAN(t))
	other := newSerialLAN(t)
	theirs := other.bare("desk", "bash")
	theirs.Slurm(settings+"PartitionName=hecate Nodes=ALL Default=YES\n", other.bare("peer", "bash"))
	calls, err := os.ReadFile(filepath.Join("testdata", file))
	if err != nil {
		t.Fatal(err)
	}
	for call := range strings.Lines(string(calls)) {
		if call = strings.TrimSpace(call); call == "" || call[0] == '#' {
			continue
		}
		line := slurmPrelude + "{ " + call + "; } 2>&1 </dev/null"
		wait := theirs.Start(line)
		got, want := own.Try(line), wait()
		if got.Code != want.Code || slurmTime.ReplaceAllString(got.Stdout, "T") != slurmTime.ReplaceAllString(want.Stdout, "T") {
			t.Errorf("%s\nhecate exits %d with:\n%s\nSlurm exits %d with:\n%s", call, got.Code, got.Stdout, want.Code, want.Stdout)
		}
	}
}

func TestSlurmCommandsAnswerAsSlurmsDo(t *testing.T) { compareWithSlurm(t, "", "slurm-calls.sh") }

func TestSlurmCommandsWorkInsideJobsAndWithAQueueOnAServer(t *testing.T) {
	laptop, _, gpu := newLAN(t).served("")
	laptop.Run("hecate slurm-commands slurm")
	call := func(line, want string) { t.Helper(); expectOutput(t, laptop, slurmPrelude+line, want) }
	call(`sbatch -QW -o parent --wrap 'id=$(sbatch --parsable -o child --wrap "echo \$SLURM_JOB_NAME; exit 4")
		until sacct -nXP -j $id -o state,exitcode | grep FAILED; do sleep 0.05; done; squeue -h -j $SLURM_JOB_ID -o %T'
		cat parent child`, "FAILED|4:0 RUNNING wrap")

	call(`sbatch -Q -o again --open-mode append --wrap 'echo run ${SLURM_RESTART_COUNT:-0}
		[ "$SLURM_RESTART_COUNT" ] || { scontrol requeue $SLURM_JOB_ID; sleep 100; }'; await 3 COMPLETED; grep ^run again`,
		"run 0 run 1")

	call(`sbatch -Q --no-requeue --wrap 'sleep 100'; await 4 RUNNING; echo ok`, "ok")
	gpu.PowerOff()
	gpu.PowerOn()
	call("await 4 NODE_FAIL; sacct -nX -j 4 -o state; hecate jobs 4 | grep -c lost", "NODE_FAIL 1")
}

func TestSlurmCommandsLeaveARealClusterAlone(t *testing.T) {
	c := newCluster(t, "", "")
	c.hpc.Install(buildHecate(t, version.Number), "hecate")
	c.hpc.Run("hecate slurm-commands slurm; echo 'export PATH=~/slurm:$PATH' | tee .bashrc >.profile")
	c.hpc.Run(`pkill -u op -f '[s]erve agent'`)
	c.desk.Write("job.sh", "#!/bin/sh\n#SBATCH -o /srv/out\nsrun printenv SLURM_CLUSTER_NAME\n")
	c.desk.Run("hecate run --node hpc job.sh")
	expectOutput(t, c.desk, "cat /srv/out", "testnet")
}

func TestBatchScriptsGetWhatTheyAskFor(t *testing.T) {
	desk, peer := slurmSwarm(newLAN(t))
	call := func(line, want string) { t.Helper(); expectOutput(t, desk, slurmPrelude+line, want) }
	peer.Write(".profile", "PATH=/usr/bin:/bin\nmodule() { echo loaded; }\n")
	call(`printf '#!/bin/bash -l\n#SBATCH -o login\nmodule; srun scontrol show hostnames\n' >login.sh
		hecate run login.sh; cat login`,
		"loaded peer loaded peer")
	expect(t, desk.Try("cd /srv/w; echo true >>login.sh; hecate retry 1"), 0, "login.sh has changed")

	call(`hecate wait 1 >/dev/null; sbatch -Q --exclusive --wrap 'echo $SLURM_CPUS_ON_NODE; `+gate+`'; await 2 RUNNING
		sbatch -Q --wrap true; squeue -h -j 3 -o '%T %r'`,
		"PENDING peer has 0 of 8 slots free, needs 1; queued until enough are free")
	openGate(peer)
	call("await 3 COMPLETED; cat slurm-2.out", "8")

	// Task 1 of the second array runs while task 2 of the first still does.
	call(`sbatch -Q -a 1-3 --wrap 'case $SLURM_ARRAY_TASK_ID in 2) `+sharedGate+`;; 3) exit 1; esac'
		sbatch -Q -a 1-3 -d aftercorr:4 --wrap true; await 5_1 COMPLETED; squeue -h -j 4_2,5_2 -o %T`, "PENDING RUNNING")
	call("touch /srv/go; hecate wait 5 >/dev/null 2>&1; sacct -nXP -j 5_2,5_3 -o state | cut -c-9", "COMPLETED CANCELLED")
}

func TestBatchScriptsGetTheirCards(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	setTable(desk, "[node.desk]\nslots = 4\n")
	desk.Write("smi", fakeSMI)
	desk.Install(desk.Path("smi"), "nvidia-smi")
	desk.Run("touch apps; hecate slurm-commands slurm")
	expectOutput(t, desk, slurmPrelude+`sbatch -QW -C gpu --gpus 2 --ntasks-per-gpu 2 -o out --wrap 'echo $SLURM_NTASKS
		srun -l -n2 --gpus-per-task 1 printenv CUDA_VISIBLE_DEVICES | sort'; cat out`, "4 0: 0 1: 1")
}
