//go:build linux

package e2e

import (
	"testing"

	"hecate/internal/testing/testnet"
)

func TestCleanKeepsUndeliveredResults(t *testing.T) {
	l := newLAN(t)
	desk, a, b := l.twoPeers("")
	other := l.host("other", "bash")
	other.Run("hecate add --yes a b")

	// Job 1 is an array whose first task blocks, so the results of the other 23 are not collected yet.
	desk.Run(`hecate submit --array 1-24 --out 'r*.txt' ` +
		`'echo $HECATE_NODE >r$HECATE_TASK_ID.txt; [ $HECATE_TASK_ID != 1 ] || ` + gate + `'`)
	desk.Await("hecate jobs 1 --state done | wc -l", "^24$") // with the header
	desk.Run("hecate submit --node a --out late '" + gate + "; touch late ~/ended'")
	desk.Await("hecate jobs 2", "running")

	// Restart the agents, so that they no longer reserve a workspace for the array's next task.
	for _, h := range []*testnet.Host{a, b} {
		killDaemon(h, "agent")
	}
	desk.Await("hecate clean --results --logs a b", `\Aa +freed.*owed to 2 jobs\nb +freed.*owed to 1 job`)

	// The jobs end while their coordinator is stopped. Another coordinator's clean must keep the results too.
	desk.Run("hecate stop")
	openGate(a)
	openGate(b)
	a.Await("ls ended", "ended")
	other.Await("hecate du a", `job 1.* owed +of another coordinator`)
	other.Run("hecate clean --results --logs")

	// Once the results are delivered, they can be cleaned.
	expectOutput(t, desk, "hecate wait 1 2; ls r*.txt late | wc -l", "25")
	expectOutput(t, desk, "hecate clean >&2; hecate du a b | grep -c job", "0")
}

func TestCleanListsWhatItWillDeleteAndReportsWhatItFreed(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	initProject(t, desk)
	desk.Run("cd p; hecate run --name small 'head -c 2097152 /dev/zero >small'; " +
		"hecate run --name large 'head -c 62914560 /dev/zero >large'")
	desk.Await("hecate du peer",
		`(?s)peer +60 MB +job 2 +unfetched +large\npeer +2 MB +job 1 +unfetched +small\n.*workspace +idle +p-.*in all`)

	// A plain clean frees the workspace and keeps the results.
	type cleaned struct {
		Freed int64 `json:"freed_bytes"`
	}
	if freed := decode[[]cleaned](t, desk.Run("hecate clean --json peer"))[0].Freed; freed == 0 || freed > 1<<20 {
		t.Errorf("a clean that leaves the results says that it freed %d bytes", freed)
	}

	// Deleting results needs confirmation, and the default answer is no.
	term := desk.Terminal(120, 30)
	term.Keys("hecate clean --results; echo ended with $?", "Enter")
	term.Await(`(?s)job 2 +unfetched.*job 1 +unfetched.*Delete these 62 MB for good\? \[y/N\]`)
	term.Keys("Enter")
	term.Await(`nothing was deleted\nended with 1`)

	expect(t, desk.Try("hecate clean --job 1 peer; hecate show 1; hecate get 1"), 1,
		"freed 2 MB", "small (2 MB) on peer, cleaned", "cleaned from peer")

	// A result that appears while the prompt is open was not listed, so it is kept.
	term.Keys("clear; hecate clean --results", "Enter")
	term.Await(`Delete these 60 MB`)
	desk.Run("hecate run 'touch unlisted'")
	term.Keys("y", "Enter")
	term.Await(`peer +freed 60 MB`)
	expectOutput(t, peer, "find .local -name large -o -name unlisted | xargs -n1 basename", "unlisted")

	term.Keys("clear; hecate", "Enter")
	term.Await("peer +ready")
	term.Keys("/", "peer", "Enter", "U")
	term.Await(`job 3 +unfetched +touch unlisted`)
}

// shrinkDisk resizes the tmpfs on ~/.local so that it has this many KB free.
func shrinkDisk(h *testnet.Host, free string) {
	h.Root("mount -o remount,size=$(($(df -k --output=used .local | tail -1) + " + free + "))k .local")
}

func TestNodeWithoutDiskSpaceDeclinesJobsAndSaysWhy(t *testing.T) {
	l := newLAN(t)
	desk, a, _ := l.host("desk", "bash"), l.bare("a", "bash"), l.bare("b", "bash")
	a.Root("mkdir .local && mount -t tmpfs -o size=1g,uid=$(id -u op) tmpfs .local")
	setTable(desk, "[node.desk]\nslots = 0\n[job.default]\nprefer = ['a']")
	desk.Run("hecate add --yes a b; head -c 30000000 /dev/urandom >big")

	// The preferred node, a, has no room for the large input, but still takes a job without files.
	shrinkDisk(a, "40000")
	expectOutput(t, desk, "hecate run --in big 'echo $HECATE_NODE'; hecate run 'echo $HECATE_NODE'", "b a")
	console := desk.Terminal(160, 30)
	console.Keys("hecate", "Enter")
	console.Await(`a +ready .*declined job 1: its disk has [\d.]+ MB free, and the files need 58.2 MB`)

	// Job 3 fills the disk completely. Every task now goes to b.
	desk.Run(`hecate submit --node a 'echo before; cat /dev/zero >hoard; seq 5000; touch ~/full; ` +
		gate + `; rm hoard; echo after'`)
	a.Await("ls full", "full")
	expectOutput(t, desk, "hecate run --array 1-60 'echo $HECATE_NODE | tee where$HECATE_TASK_ID' | "+
		"uniq -c | awk '{n[$2] += $1} END {for (k in n) print k, n[k]}'", "b 60")
	console.Await(`a +busy .*its disk is full, with 0 B free`)
	desk.Await("hecate triage a", `100% full; job 3 has [\d.]+ MB there`)

	// When space is freed, the log marks its gap and the node takes jobs again.
	openGate(a)
	expect(t, desk.Try("hecate wait 3; hecate logs 3 2>&1"), 0,
		"before\n", "hecate: output is missing here: no space left on device\nafter\n")
	desk.Await("hecate run 'echo $HECATE_NODE'", "^a$")
}

// freezeDuringStaging submits a job that takes both of the peer's slots, and freezes the coordinator while the job's
// input is being sent.
func freezeDuringStaging(desk, peer *testnet.Host) (thaw func()) {
	desk.Run("head -c 200000000 /dev/urandom >big; hecate submit --cpus 2 --in big 'wc -c <big'")
	peer.Run(`until [ -n "$(find .local/state/hecate/*/cache -name 'part-*' -size +1M 2>/dev/null)" ]; ` +
		`do sleep 0.01; done`)
	desk.Run("kill -STOP $(pgrep -f '[s]erve coordinator')")
	return func() { desk.Run("kill -CONT $(pgrep -f '[s]erve coordinator')") }
}

func TestStagingJobSurvivesARestartOfItsNode(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2")
	thaw := freezeDuringStaging(desk, peer)
	peer.PowerOff()
	peer.PowerOn()
	thaw()
	expect(t, desk.Try("hecate wait 1 && hecate logs 1 && hecate jobs --json 1"), 0, "200000000", `"attempt": 1`)
}

func TestStagingJobReleasesItsSlotsWhenItsCoordinatorIsAway(t *testing.T) {
	l := newLAN(t)
	const table = "[node.peer]\nslots = 2\n"
	desk, peer := l.pair(table)
	other := l.host("other", "bash")
	setTable(other, "[node.other]\nslots = 0\n"+table)
	other.Run("hecate add --yes peer")

	thaw := freezeDuringStaging(desk, peer)
	other.Await("hecate route", "peer has 0 of 2 slots free")
	expect(t, other.Try("hecate run true"), 0) // waits until the agent gives up on the frozen coordinator
	thaw()
	expect(t, desk.Try("hecate wait 1 && hecate logs 1"), 0, "200000000")
}
