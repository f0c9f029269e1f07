//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

func TestGangIsOneJob(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("[job.split]\n")
	initProject(t, desk)
	const run = "cd p; hecate run --nodes 2 --prefer a "

	// Rank 1 reaches rank 0 where the variables say, and each has its own results.
	desk.Write("p/meet.py", `
import os, socket, time
at, rank = (os.environ["MASTER_ADDR"], int(os.environ["MASTER_PORT"])), os.environ["HECATE_RANK"]
if rank == "0": print(socket.create_server(at).accept()[0].getpeername()[0] == os.environ["HECATE_HOSTS"].split(",")[1])
while rank == "1" and socket.socket().connect_ex(at): time.sleep(0.01)
print(rank, "of", os.environ["HECATE_NODES"], "on", socket.gethostname())
for name in "both.csv", rank + ".csv": open(name, "w").write(rank + "\n")`)
	expectOutput(t, desk, run+"--out '*.csv' python3 meet.py | sort; cat 0.csv 1.csv both.csv both.*-b.csv",
		"0 of 2 on a 1 of 2 on b True 0 1 0 1")
	expectOutput(t, desk, "hecate logs --rank 1 1", "1 of 2 on b")
	expect(t, desk.Try("hecate logs --rank 2 1"), 2, "has 2 ranks")

	expect(t, desk.Try(run+`'[ $HECATE_RANK = 0 ] && exec sleep 777; echo broken >&2; exit 3'`), 3,
		"broken", "failed: node rank 1 on b: exit 3")
	expectOutput(t, a, "pgrep -fc '^sleep 777'", "0")
	expect(t, desk.Try(run+"mpirun ./x"), 2, "give --mpi")
	expect(t, desk.Try(run+"--nodes 3 true"), 69, "it needs 3 nodes, and only 2 can run it")

	// The next attempt has the checkpoint of every part, without what one has deleted.
	expectOutput(t, desk, run+`--retries 2 --checkpoint c 'case $HECATE_ATTEMPT.$HECATE_RANK in
		3.*) ls c | xargs; exit;; 2.0) rm c/1.0;; esac; touch c/$HECATE_ATTEMPT.$HECATE_RANK /srv/$HECATE_ATTEMPT.$HECATE_RANK
		until [ -e /srv/$HECATE_ATTEMPT.0 -a -e /srv/$HECATE_ATTEMPT.1 ]; do sleep 0.05; done; exit 1'`,
		"1.1 2.0 2.1 1.1 2.0 2.1")

	// It outlives its daemons, and ends everywhere.
	desk.Run("hecate submit --nodes 2 'echo up; exec sleep 777'")
	desk.Await("hecate logs 5", "up\nup")
	desk.Run("hecate stop")
	b.Run("pkill -9 -f '[s]erve agent'")
	desk.Await("hecate jobs 5", `running +(a,b|b,a)`)
	desk.Run("hecate cancel 5")
	for _, h := range []*testnet.Host{a, b} {
		h.Await("pgrep -fc '^sleep 777'", "^0")
	}

	expectOutput(t, desk, "hecate run --nodes 2 --array 1-2 'echo $HECATE_TASK_ID.$HECATE_RANK' | sort", "1.0 1.1 2.0 2.1")
	desk.Run("for n in 1 2; do hecate run -t split --nodes $n sleep 0.2; done")
	expect(t, desk.Try("hecate show 8"), 0, "speed-up", "adding nodes stopped paying after 1 node")
}

func TestWaitingGangKeepsItsNodes(t *testing.T) {
	desk, a, _ := newLAN(t).twoPeers("")
	desk.Run("hecate submit --node a '" + gate + "'; hecate submit --nodes 2 --cpus 2 true; hecate submit --node b true")
	expect(t, desk.Try("hecate jobs"), 0, "1 of 2 nodes are ready; a has 1 of 2 slots free", "b is reserved for job 2")
	openGate(a)
	desk.Run("hecate wait 2 3")
}

func TestGangNamesThePairThatCannotMeet(t *testing.T) {
	desk, peers := newLAN(t).threePeers("")
	peers[2].Root("ip route add unreachable " + peers[1].Addr)
	expect(t, desk.Try("hecate run --nodes 3 'touch /srv/ran'"), 126, "cannot reach", "n2", "n3")
	expectOutput(t, desk, "ls /srv/ran; hecate nodes | grep -c ' 0/1 '", "3")
}

// A node loses its power at each stage of a start. The job starts once, on the other two, and nothing stays reserved.
func TestGangSurvivesAPowerCutBeforeItStarts(t *testing.T) {
	desk, peers := newLAN(t).threePeers("")
	n1, n2 := peers[0], peers[1]
	desk.Write("p/requirements.txt", "")
	for _, h := range peers { // a build does nothing, and on n2 it waits for the gate
		h.Write("python3", "#!/bin/sh\n[ $HECATE_NODE != n2 ] || "+gate+"\nmkdir -p $3/bin; ln -s /bin/true $3/bin/python\n")
		h.Install(h.Path("python3"), "python3")
	}
	for i, stage := range []struct {
		name, flags, reason string
		before              func()
		cut                 *testnet.Host
	}{
		{"offered", "", "starting on n2", func() { n2.Run("pkill -STOP -f '[s]erve agent'") }, n2},
		{"staging", "--python", "1 of 2 nodes are ready; building", func() {}, n2},
		{"staged", "--python", "1 of 2 nodes are ready; building", func() {}, n1},
		{"meeting", "", "checking that its nodes reach",
			func() { n1.Root("ip neigh replace " + n2.Addr + " lladdr 02:0:0:0:0:1 dev eth0") }, n2},
	} {
		stage.before()
		desk.Run(fmt.Sprintf("cd p; hecate submit --nodes 2 --prefer n1,n2 %s 'echo $HECATE_NODE >>/srv/%s'",
			stage.flags, stage.name))
		desk.Await(fmt.Sprint("hecate jobs ", i+1), stage.reason)
		stage.cut.PowerOff()
		if stage.cut == n1 {
			desk.Await("hecate nodes", "n1 +down")
			openGate(n2)
		}
		expectOutput(t, desk, fmt.Sprintf("hecate wait %d && sort /srv/%s", i+1, stage.name),
			map[*testnet.Host]string{n1: "n2 n3", n2: "n1 n3"}[stage.cut])
		stage.cut.PowerOn()
		desk.Await("hecate nodes | grep -c 'ready.* 0/1 '", "^3")
	}
	n1.Root("ip neigh flush dev eth0 nud permanent")

	// Once it runs, it is lost with a node, and its other parts are ended.
	desk.Run("hecate submit --nodes 2 --prefer n1,n2 'echo up; exec sleep 777'")
	desk.Await("hecate logs 5", "up\nup")
	n2.PowerOff()
	n2.PowerOn()
	desk.Await("hecate jobs 5", "lost .*rank 1 on n2: the node restarted")
	expectOutput(t, n1, "pgrep -fc '^sleep 777'", "0")
	desk.Await("hecate nodes | grep -c 'ready.* 0/1 '", "^3")
}

func TestGangsOfTwoUsersDoNotDeadlock(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("")
	other := desk.As("op2")
	a.As("op2")
	b.As("op2")
	setTable(other, "[node.desk]\nslots = 0\n[node.a]\nslots = 2\n[node.b]\nslots = 2\n")
	other.Run("hecate add --yes a b")
	a.Root("mkdir -m 777 /run/turn")
	b.Root("mkdir -m 777 /run/turn")
	const submit = "for i in 1 2 3 4; do hecate submit --nodes 2 --cpus 2 --prefer %s 'mkdir " +
		"/run/turn/x && sleep 0.1 && rmdir /run/turn/x'; done; hecate wait 1 2 3 4"
	wait := other.Start(fmt.Sprintf(submit, "b"))
	expect(t, desk.Try(fmt.Sprintf(submit, "a")), 0)
	expect(t, wait(), 0)
}

func TestScriptSpansItsNodes(t *testing.T) {
	desk, _, _ := newLAN(t).twoPeers("")
	desk.Run("hecate slurm-commands slurm")
	expectOutput(t, desk, slurmPrelude+`sbatch -QW -N2 -n3 -w b -o out --wrap 'exec 2>&1
		echo $SLURM_TASKS_PER_NODE; scontrol show hostnames
		export A=1; srun -l sh -c "echo \$(hostname) \$SLURM_LOCALID \$A" | sort
		echo in | srun -w a -n1 sh -c "cat; exit 4"; echo $?; srun -w c true
		for i in 1 2; do srun -N1 -n1 -c2 sh -c "touch up-\$(hostname); until [ -e up-a -a -e up-b ]; do sleep 0.05; done" & done
		wait'; cat out; sacct -nXP -o nodelist,nnodes,ncpus`,
		"2,1 b a 0: b 0 1 1: b 1 1 2: a 0 1 in srun: error: a: task 0: Exited with exit code 4 4 "+
			"srun: error: Unable to create step for job 1: Requested node configuration is not available b,a|2|4")
}

func TestAStepEndsAndIsSignalledAsAWhole(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("")
	desk.Run("hecate slurm-commands slurm")
	expectOutput(t, desk, slurmPrelude+`cat >task <<'END'
		[ $SLURM_PROCID = 0 ] && { until [ -e up-1 -a -e up-2 -a -e up-3 ]; do sleep 0.05; done; exit 9; }
		(sleep 777 &); sleep 777 & touch up-$SLURM_PROCID; wait
END
		sbatch -QW -N2 -n4 --mem 100M -o out --wrap 'srun -K -o log-%n sh task 2>/dev/null; srun pgrep -fc ^sleep.777; true'
		cat out | grep -v error; ls log-*; sacct -nXP -o reqmem; scontrol show job 1 | grep -o 'MinCPUsNode=.'`,
		"0 0 0 0 log-0 log-1 200M MinCPUsNode=2")

	desk.Run(slurmPrelude + `sbatch -Q -N2 -o signals --wrap 'srun bash -c "trap \"echo got \$SLURM_PROCID\" USR1; echo up
		until [ -e ~/go ]; do sleep 0.05; done 2>/dev/null"'`)
	desk.Await(slurmPrelude+"cat signals", "up\nup")
	desk.Run(slurmPrelude + "scancel -s USR1 2")
	desk.Await(slurmPrelude+"grep got signals | sort", "got 0\ngot 1")
	openGate(a)
	openGate(b)
	expectOutput(t, desk, slurmPrelude+"hecate wait 2; grep -c got signals", "2")
}

func TestGangThatIsTooBigGoesToACluster(t *testing.T) {
	c := newCluster(t, "", "")
	expectOutput(t, c.desk, "hecate run --nodes 2 --cpus 2 'echo $HECATE_RANK/$HECATE_NODES $(hostname) $MASTER_ADDR' | sort",
		"0/2 c1 c1 1/2 c2 c1")
}

func TestTriageNamesAStoppedRank(t *testing.T) {
	desk, _, b := newLAN(t).twoPeers("")
	desk.Run("hecate submit --nodes 2 --prefer a 'echo up; exec sleep 777'")
	desk.Await("hecate logs 1", "up\nup")
	if result := desk.Try("hecate triage 1"); !strings.Contains(result.Stdout, "is balanced") ||
		strings.Contains(result.Stdout, "slow-rank") {
		t.Errorf("with no slow rank: %s", result)
	}
	b.Run("pkill -STOP -f '^sleep 777'")
	expect(t, desk.Try("hecate triage 1; true"), 0, "slow-rank", "rank 1 on b holds up the others of job 1: it is stopped")
	desk.Run("hecate cancel 1; hecate submit --nodes 2 --prefer a '[ $HECATE_RANK = 0 ] || kill -STOP $$; sleep 777'")
	b.Await("ps -eo stat,args", `(?m)^T.*kill -STOP`)
	desk.Await("hecate triage 2", "slow-rank")
	desk.Await("hecate triage", "watch-list")
	desk.Run("hecate cancel 2")
}

func TestGangGivesWayAndFailsOverAsAWhole(t *testing.T) {
	desk, peers := newLAN(t).threePeers("")
	desk.Run("hecate submit --nodes 2 --prefer n1,n2 --preemptible --failover 1s 'echo up $HECATE_ATTEMPT; exec sleep 777'")
	desk.Await("hecate logs 1", "up 1\nup 1")
	expectOutput(t, desk, "hecate run --nodes 3 --priority 5 'pgrep -fc ^sleep.777 || true'", "0 0 0")
	desk.Await("hecate logs 1", "up 2\nup 2")
	peers[1].PowerOff()
	desk.Await("hecate logs 1", "up 3\nup 3")
	expectOutput(t, peers[0], "pgrep -fc ^sleep.777", "1")
	desk.Run("hecate cancel 1")
}
