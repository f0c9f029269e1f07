//go:build linux

package e2e

import "testing"

// warnable is a job that reports each USR1 and TERM, and goes on.
const warnable = `'trap "echo warned" USR1; trap "echo asked" TERM; echo ready; while :; do sleep 0.05; done'`

func TestAJobIsWarnedAndThenGivenItsGrace(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Write("shell.sbatch", "#!/bin/bash\n#SBATCH --signal=B:USR1@60\ntrap 'echo shell; exit 7' USR1\nsleep 100 & wait\n")
	desk.Write("steps.sbatch", "#!/bin/bash\n#SBATCH --signal=USR1@60\ntrap 'echo shell' USR1\n"+
		`srun sh -c 'trap "echo step; exit" USR1; while :; do sleep 0.05; done'`+"\n")
	expect(t, desk.Try("hecate run --time 2s --signal USR1@1s --grace 1s "+warnable), 124, "ready\nwarned\n", "asked")
	expect(t, desk.Try("hecate run --time 1s --signal USR2@1s --grace 1s -- sleep 100"), 124,
		"none of its processes handled SIGUSR2")
	expect(t, desk.Try("hecate run --time 50s shell.sbatch"), 7, "shell")
	expectOutput(t, desk, "hecate run --time 63s steps.sbatch", "step")
	expect(t, desk.Try("hecate run --signal KILL@1m true"), 2, "not a signal that can warn a job")
}

func TestHoldReleaseAndUpdate(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate submit --hold 'echo $A'; hecate submit --begin now+1h true; " +
		"hecate submit --time 1h --signal USR1@30m " + warnable)
	expect(t, desk.Try("hecate update 1 --env A=changed && hecate jobs"), 0, "held; `hecate release 1`", "as --begin says")
	expectOutput(t, desk, "hecate release 1 && hecate update 2 --begin now && hecate wait 1 2 && hecate logs 1", "changed")
	expect(t, desk.Try("hecate hold 1 3"), 1, "job 1 is no longer waiting", "cannot be held")

	// The keeper takes the new limit from an agent that has adopted it.
	desk.Await("hecate logs 3", "ready")
	killDaemon(desk, "agent")
	desk.Await("hecate update 3 --time 29m 2>&1", "time limit 29m")
	desk.Await("hecate logs 3", "warned")
}

func TestAPreemptedJobSavesAndGoesOn(t *testing.T) {
	desk, _ := newLAN(t).pair("[node.peer]\nslots = 1")
	desk.Run(`hecate submit --preemptible --signal USR1 --checkpoint ckpt ` +
		`'cat ckpt/* && exit; trap "echo saved >ckpt/state; exit 0" USR1; echo ready; while :; do sleep 0.05; done'`)
	desk.Await("hecate logs 1", "ready")
	expectOutput(t, desk, "hecate run --priority 1 echo urgent", "urgent")
	expectOutput(t, desk, "hecate wait 1 && hecate logs 1", "saved")
	expect(t, desk.Try("hecate show 1"), 0, "gave way to job 2")
}
