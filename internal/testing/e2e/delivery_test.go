//go:build linux

package e2e

import (
	"fmt"
	"testing"

	"hecate/internal/render/text"
)

func TestResultNeverOverwritesAFileThatItsJobDidNotSee(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	initProject(t, desk)

	// Jobs 1 to 4 write a file that was not sent to them: one that is ignored, outside git, read-only or a symlink.
	desk.Run("mkdir plain; seq 1000 | tee p/results.csv plain/results.csv p/locked.csv >rows; " +
		"chmod 444 p/locked.csv; ln -s ../rows p/link.csv")
	for _, c := range []struct{ dir, stem string }{
		{"p", "results"}, {"plain", "results"}, {"p", "locked"}, {"p", "link"},
	} {
		in, file := "cd "+c.dir+"; ", c.stem+".csv"
		expect(t, desk.Try(in+"hecate run --out "+file+" 'echo row >>"+file+"'"), 0,
			file+" here differs and was kept; the one from peer is "+c.stem+".hecate-")
		expectOutput(t, desk, in+"wc -l <"+file+"; cat "+c.stem+".hecate-*", "1000 row")
	}

	// Job 6 replaces job 5's result. Job 7 does not replace job 6's, which was absent when job 7 was submitted.
	const train = "--out 'out/**' 'mkdir out; echo $HECATE_JOB_ID >out/model.pt; "
	desk.Run("cd p; hecate run " + train + "'; hecate run " + train + "'")
	expectOutput(t, desk, "cd p; ls out; cat out/*", "model.pt 6")
	desk.Run("cd p; mv out ../best; hecate submit " + train + gate + "'; mv ../best out")
	openGate(peer)
	expectOutput(t, desk, "cd p; hecate wait 7; cat out/model.pt out/model.hecate-7-peer.pt", "6 7")

	// `hecate get` keeps an edited file too.
	expect(t, desk.Try("cd p; echo edit >notes; hecate run 'echo job >notes'"), 0, "`hecate get 8`")
	expectOutput(t, desk, "cd p; hecate get 8; cat notes notes.hecate-8-peer", "notes.hecate-8-peer edit job")

	// Job 10 writes nothing, so job 9's leftover in the workspace must not come back as its result.
	desk.Run("cd p; hecate run --out target/app 'mkdir target; echo old >target/app'; echo newer >target/app")
	expect(t, desk.Try("cd p; hecate run --out target/app false"), 1, "nothing that it wrote on peer matches --out")
	expectOutput(t, desk, "cd p; cat target/*", "newer")
}

func TestLatestAttemptIsDeliveredAndEarlierOnesCanBeFetched(t *testing.T) {
	desk, a, _ := newLAN(t).twoPeers("")

	// On node a this job writes half a result and fails, except as task 2. A retry on b replaces the half.
	const halfOnA = `'if [ $HECATE_NODE = a ] && [ "$HECATE_TASK_ID" != 2 ]; ` +
		`then echo half >r$HECATE_TASK_ID; exit 1; fi; echo whole >r$HECATE_TASK_ID'`
	desk.Try("hecate run --node a --out r " + halfOnA +
		"; hecate run --node a --array 1-2 --out 'r?' " + halfOnA +
		"; hecate run --node a --array 3 --out 'r?' " + halfOnA)
	expectOutput(t, desk, "cat r r1 r2 r3", "half half whole half")
	desk.Run("hecate retry --node b 1 && hecate retry --node b 2 && hecate retry --node b 3_3 && hecate wait 1 2 3")
	expectOutput(t, desk, "cat r r1 r2 r3", "whole whole whole whole")
	desk.Run("rm r*; hecate run --prefer a --retries 1 --array 1-2 --out 'r?' " + halfOnA)
	expectOutput(t, desk, "cat r1 r2", "whole whole")

	// Jobs 5 and 6 write a checkpoint in their first attempt only. Job 5's then fails, and job 6's loses power.
	const checkpoint = "if [ $HECATE_ATTEMPT = 1 ]; then echo 90 >ck-90; echo saved; %s; fi"
	desk.Run("hecate run --retries 1 " + text.Quote(fmt.Sprintf(checkpoint, "exit 1")))
	desk.Run("hecate submit --node a --retries 1 " + text.Quote(fmt.Sprintf(checkpoint, "sleep 600")))
	desk.Await("hecate logs 6", "saved")
	a.PowerOff()
	a.PowerOn()
	desk.Run("hecate wait 6")
	for _, id := range []string{"5", "6"} {
		desk.Await("hecate show "+id, `attempt 1 wrote +ck-90 \(3 B\) on [ab], not fetched`)
		expect(t, desk.Try("hecate get "+id), 1, "`hecate get --attempt 1 "+id+"`")
		expectOutput(t, desk, "hecate get --attempt 1 "+id+"; cat ck-90; rm ck-90", "ck-90 90")
	}
	expect(t, desk.Try("hecate get --attempt 3 5"), 2, "has had 2 attempts")
}

func TestUndeliverableResultsWaitOnTheirNode(t *testing.T) {
	desk, peer := newLAN(t).pair("")

	// Job 2's result does not fit on the desk's disk. It is kept on the peer, and the old file stays whole.
	desk.Root("mkdir small && mount -t tmpfs -o size=8m,uid=$(id -u op) tmpfs small")
	desk.Run("cd small; hecate run --out big 'echo old >big'; head -c 5000000 /dev/zero >filler")
	expect(t, desk.Try("cd small; hecate run --out big 'head -c 5000000 /dev/zero >big'"), 74,
		"no space left on device", "`hecate get 2` delivers them")
	expect(t, desk.Try("hecate jobs 2; hecate jobs --json 2; hecate wait 2"), 74,
		"its results are waiting", `"results_waiting": true`)
	expect(t, desk.Try("hecate clean --results; hecate clean --job 2"), 1,
		"still owed to 1 job", "have not been delivered")
	expectOutput(t, desk, "cd small; hecate get 2; echo $?; ls -A; cat big", "1 big filler old")

	// Once there is room, the console delivers the result.
	desk.Run("rm small/filler")
	console := desk.Terminal(120, 30)
	console.Keys("hecate --view jobs", "Enter")
	console.Await(`> +2 .* done .*its results are waiting`)
	console.Keys("F")
	console.Await("Deliver the results of job 2")
	console.Keys("y")
	console.Await("fetched 1 file")
	expectOutput(t, desk, "hecate wait 2; echo $?; wc -c <small/big", "0 5000000")

	// Job 4's directory is renamed while it runs. hecate must not create the old directory again.
	desk.Run("mkdir here; cd here; hecate run --out r 'echo old >r'; " +
		"hecate submit --out r '" + gate + "; echo new >r'; mv ../here ../there")
	openGate(peer)
	expect(t, desk.Try("hecate wait 4"), 74, "/home/op/here has been moved or deleted")
	expectOutput(t, desk, "cd there; hecate get 4 && hecate wait 4 && cat r; ls -d ../here", "r new")
}

func TestResultsAreDeliveredThroughTheUsersSymlinks(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initProject(t, desk)
	desk.Run("mkdir scratch p/runs; cd p; touch runs/.keep; ln -s ~/scratch results; ln -s runs latest")
	for _, data := range []string{"one", "two"} {
		desk.Run("cd p; hecate run --out 'results/**' --out latest/y 'echo " + data + " | tee results/x latest/y'")
		expectOutput(t, desk, "cat scratch/* p/runs/*", data+" "+data)
	}
}

func TestResultsThatAPowerCutMayHaveDamagedNeedAnExplicitGet(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate submit --out r 'echo ready; " + gate + "; echo result >r'; " +
		"hecate submit --after 1 --out got 'cat r >got'")
	desk.Await("hecate logs 1", "ready")

	// The job ends while its agent is frozen, so nothing syncs its result before the power cut.
	peer.Run("kill -STOP $(pgrep -f '[s]erve agent')")
	openGate(peer)
	peer.Await("cat .local/state/hecate/*/jobs/*.claim", "exited")
	peer.PowerOff()
	peer.PowerOn()

	expect(t, desk.Try("hecate wait 1"), 74, "may be incomplete")
	expect(t, desk.Try("hecate jobs 2; test -e r"), 1, "waits for the results of job 1")
	expectOutput(t, desk, "hecate get 1 && hecate wait 1 2 && cat got", "r result")
}

func TestJobGetsItsParentsResultsOnAnyNode(t *testing.T) {
	desk, a, _ := newLAN(t).twoPeers("")
	initProject(t, desk)

	// Job 2 is submitted before job 1 has results, and runs on the other node.
	desk.Run("cd p; echo old >mid; hecate submit --node a --out mid --out out " +
		"'mkdir out; echo fresh | tee mid out/x.csv; " + gate + "'")
	submitted := desk.Try("cd p; hecate submit --node b --after 1 --out mid 'cat mid out/x.csv; echo more >>mid'")
	if submitted.Code != 0 {
		t.Fatal(submitted)
	}
	openGate(a)
	expectOutput(t, desk, "cd p; hecate wait 2; hecate logs 2; cat mid*", "fresh fresh fresh more")

	// Job 1's "mid" now exists only on its node, since job 2 replaced it on the desk. Job 2's exists only on the desk.
	expectOutput(t, desk, "cd p; hecate clean --job 2 >&2; "+
		"hecate run --node b --after 1 cat mid; hecate run --node a --after 1,2 cat mid", "fresh fresh more")
	expectOutput(t, desk, "mkdir elsewhere; cd elsewhere; hecate run --node b --after 1 -- cat out/x.csv", "fresh")
	expect(t, desk.Try("cd p; hecate clean --job 1; hecate run --after 1 cat mid"), 1,
		"the results of job 1 are no longer on a")

	// A child gets the results of every task of an array.
	desk.Run("mkdir array; cd array; " +
		"hecate submit --array 1-6 --out 'part*' 'echo $HECATE_TASK_ID >part$HECATE_TASK_ID'")
	expectOutput(t, desk, "cd array; hecate run --after 7 'cat part*'", "1 2 3 4 5 6")

	// The child of a sensitive job is sensitive.
	setTable(desk, "[node.desk]\nslots = 0\n[node.a]\nsensitive = true")
	desk.Run("hecate run --sensitive --out secret 'touch secret'")
	expect(t, desk.Try("hecate run --node b --after 9 true"), 69, "not marked for sensitive jobs")
}

func TestWaitingForATaskIncludesItsResults(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2\n")
	initProject(t, desk)

	// Task 1 ends at once. Task 2 blocks, and then fails in its first attempt. The large file makes delivery slow.
	desk.Run(`cd p && hecate submit --array 1-2 --out out ` +
		`'mkdir -p out; echo $HECATE_ATTEMPT >out/$HECATE_TASK_ID; head -c 20000000 /dev/zero >out/big
		[ $HECATE_TASK_ID = 1 ] && exit; ` + gate + `; [ $HECATE_ATTEMPT = 2 ]'`)
	expect(t, desk.Try("hecate wait 1_1"), 0, "its results come when the array's last task has ended")
	openGate(peer)
	expectOutput(t, desk, "cd p; hecate wait 1; hecate retry 1_2 >/dev/null && hecate wait 1_2 && cat out/2", "2")

	// Job 2's results cannot be delivered, because a file has the name of their directory.
	desk.Run("cd p && rm -r out && touch out && " +
		"hecate submit --array 1-2 --out out 'mkdir -p out; touch out/$HECATE_TASK_ID'")
	expect(t, desk.Try("hecate wait 2"), 74)
	expect(t, desk.Try("hecate wait 2_1"), 74, "its results wait on peer")
	expect(t, desk.Try("hecate remove peer"), 0, "the results of job 2 still wait there")
	expect(t, desk.Try("hecate get 2"), 1, "`hecate add` it again")
}

func TestFilesThatAreNotDeliveredAreExplained(t *testing.T) {
	desk, _ := newLAN(t).pair("")
	initProject(t, desk)

	// A pattern that matches nothing, an unreadable result, and a result that is a git repository.
	expect(t, desk.Try("cd p && hecate run --out a --out model.pt 'echo 1 >a'"), 0,
		"nothing that it wrote on peer matches --out model.pt\n")
	expectOutput(t, desk, "cd p && hecate run --out u 'echo 1 >u; chmod 000 u' && stat -c '%a %s' u", "0 2")
	expectOutput(t, desk, "cd p && rm -f u && hecate run --out dep 'git init -q dep' 2>&1 | grep -c 'not fetched'", "1")

	// A file in a kept directory, and files that were written from a subdirectory.
	expect(t, desk.Try("cd p && hecate run --keep ckpt 'mkdir ckpt; touch ckpt/m' && hecate get 4 'ckpt/*'"), 1,
		"in a kept directory")
	expectOutput(t, desk, "mkdir p/sub && cd p/sub && hecate run 'touch o ../r' && cd .. && hecate get 5", "r sub/o")

	// Paths outside the project.
	expect(t, desk.Try("cd p && hecate run --keep ../x true"), 0, "--keep ../x keeps nothing")
	expect(t, desk.Try("echo other >notes && cd p && hecate run --in ../notes cat notes"), 0,
		"--in ../notes arrives as notes, and replaces another")
}
