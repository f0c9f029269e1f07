//go:build linux

package e2e

import (
	"testing"

	"hecate/internal/host/version"
	"hecate/internal/testing/testnet"
)

func TestJobSubmitsToItsOwnQueue(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("")
	initProject(t, desk)
	desk.Write("p/flow", `#!/bin/sh -e
mkdir -p target; echo built >target/big; echo step >made
first=$(hecate submit --node b --account other --out one 'sleep 1; cat notes made >one; test ! -e target/big')
second=$(hecate submit --after $first --may-submit --out two 'hecate run --out two cp one two')
hecate wait $second
cat one two >all
hecate jobs | wc -l
`)
	desk.Run("hecate run true")
	expectOutput(t, desk, "cd p; hecate run --node a --may-submit --account lab --out all ./flow; cat all",
		"4 committed step committed step")
	desk.Await("hecate jobs", `2 .* \./flow.*\n *3 .* \\_ sleep 1.*\n *4 .* \\_ hecate run.*\n *5 .*   \\_ cp one two`)
	type child struct{ Parent, Account string }
	if got := decode[child](t, desk.Run("hecate show --json 3")); got != (child{"2", "lab"}) {
		t.Errorf("job 3 has %+v", got)
	}
	console := desk.Terminal(120, 30)
	console.Keys("hecate --view jobs", "Enter")
	console.Await(`2 .*./flow.*\n.*4 +\\_ hecate run.*\n.*5 +\\_ cp one two.*\n.*3 +\\_ sleep 1`)

	expect(t, desk.Try("hecate show 2"), 0, "3, of which 3 ended")
	expect(t, desk.Try("hecate show 5"), 0, desk.Run("git -C p rev-parse HEAD")+", with uncommitted changes")

	// A job reaches nothing but its descendants.
	for command, refusal := range map[string]string{
		"show 1": "not a descendant", "cancel 1": "not a descendant", "logs 3": "not a descendant",
		"get 3": "not a descendant", "submit --after 1 true": "not a descendant", "show 999": "not a descendant",
		"nodes": "can only submit", "drain b": "can only submit", "exec b -- true": "can only submit",
		"retry 1": "can only submit", "use local": "its own queue", "stop": "its own queue",
		"submit --after 1_2 true": "names a task",
	} {
		expect(t, desk.Try("hecate run --may-submit -- hecate "+command), 2, refusal)
	}
	expect(t, desk.Try("hecate run --may-submit -- hecate submit --sensitive true"), 69, "is not marked")

	// Without the flag there is no second swarm, whether or not hecate is installed there.
	b.Install(buildHecate(t, version.Number), "hecate")
	for _, node := range []*testnet.Host{a, b} {
		expect(t, desk.Try("hecate run --node "+node.Name+" -- hecate submit true"), 2, "--may-submit")
		expect(t, desk.Try("hecate run --may-submit --node "+node.Name+" 'env -u HECATE_PARENT hecate submit true; exit'"), 2,
			"pass those variables on")
		expectOutput(t, node, "pgrep -fc '[s]erve coordinator'", "0")
	}
}

func TestChildrenAreBoundedAndCancelledWithTheirParent(t *testing.T) {
	desk, _ := newLAN(t).pair("[node.peer]\nslots = 3\nsensitive = true\n[defaults]\nmax_depth = 2\nmax_descendants = 3\n")
	desk.Write("chain.sbatch", "#!/bin/sh\n#SBATCH -o chain.log --open-mode=append\nhecate submit chain.sbatch\n")
	desk.Run("cp chain.sbatch /srv; cd /srv; hecate submit --sensitive chain.sbatch")
	desk.Await("cat /srv/chain.log", "job 3 may not submit.* max_depth is 2")
	expect(t, desk.Try("hecate show 3"), 0, "sensitive", "job 2", "a job that it submitted was refused")
	expect(t, desk.Try("cd /srv; hecate submit --may-submit=false chain.sbatch; hecate wait 4; tail -1 chain.log"), 0,
		"--may-submit")

	expect(t, desk.Try("hecate run --may-submit 'hecate submit sleep 600; "+
		"while hecate submit --after 6 true; do :; done'"), 0, "max_descendants")
	expect(t, desk.Try("hecate cancel 5"), 0, "cancelled 3 descendants too")
	expectOutput(t, desk, "hecate jobs --state running,queued | wc -l", "1")
}

func TestRetryDoesNotForkAChain(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	desk.Write("link.sbatch", `#!/bin/sh
[ $1 = last ] || hecate submit -d afterok:$SLURM_JOB_ID link.sbatch last
[ $1 = last ] && echo ran >>last || [ $HECATE_ATTEMPT = 3 ]
`)
	expect(t, desk.Try("cp link.sbatch /srv; cd /srv; hecate submit --retries 1 link.sbatch first; hecate wait 1"), 1)
	desk.Run("hecate retry 1; hecate wait 1 && hecate wait 4")
	expect(t, desk.Try("hecate wait 2 3"), 130, "job 1, which submitted it to come next, ran again")
	expectOutput(t, desk, "cat /srv/last", "ran")
}

func TestResultsOfAChildOutliveItsParent(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2\n")
	desk.Run("hecate run --may-submit \"hecate submit --out late '" + gate + "; echo late >late'\"")
	expect(t, desk.Try("hecate retry --may-submit=false 1"), 0, "left 1 descendant going")
	openGate(peer)
	expect(t, desk.Try("hecate wait 2"), 74, "the job that submitted it has ended; `hecate get 2`")
	expectOutput(t, desk, "hecate get 2; cat late; hecate wait 2; echo $?", "late late 0")
}

func TestParentIsToldWhenItsChildCannotStart(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2\n")
	expect(t, desk.Try("hecate run --may-submit --cpus 2 -- hecate run true"), 69,
		"job 1 would wait for ever for job 2", "held by job 1")
	expect(t, desk.Try("hecate wait 2"), 130)
	expect(t, desk.Try("hecate run --may-submit --cpus 2 -- hecate submit true && hecate wait 4"), 0, "starts only after")

	// Two parents fill the node between them. One is told, which lets the other go on.
	desk.Run("hecate submit --may-submit --array 1-2 '" + gate + "; hecate run true'")
	desk.Await("hecate jobs 5 | grep -c running", "2")
	openGate(peer)
	expectOutput(t, desk, `hecate wait 5; hecate jobs --json 5 | grep exit_code | sort`, `"exit_code": 0, "exit_code": 69,`)

	// The node is reserved for a large job, which waits for the parent, which waits for its child.
	peer.Run("rm go")
	parent := desk.Run("hecate submit --may-submit '" + gate + "; hecate run true'")
	large := desk.Run("hecate submit --cpus 2 true")
	openGate(peer)
	desk.Run("hecate wait " + parent + " " + large)
}

func TestJobWaitsForItsChildThroughRestarts(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	laptop.Run("hecate submit --may-submit --out r \"hecate run --out r 'echo begun; " + gate + "; echo r >r; echo ended'\"")
	laptop.Await("hecate logs 1", "^begun")
	laptop.PowerOff()
	killDaemon(gpu, "agent")
	killDaemon(server, "coordinator")
	openGate(gpu)
	server.Await(onServer+"jobs", "1 .* done")
	laptop.PowerOn()
	expectOutput(t, laptop, "hecate wait 1; cat r; hecate logs 1", "r begun ended")
}
