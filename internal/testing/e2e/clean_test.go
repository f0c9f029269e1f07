//go:build linux

package e2e

import (
	"testing"

	"hecate/internal/testing/testnet"
)

func TestResultsThatAreOwedAreNeverCleaned(t *testing.T) {
	l := newLAN(t)
	desk, a, b := l.twoPeers("")
	other := l.host("other", "bash")
	other.Run("hecate add --yes a b")
	desk.Run(`hecate submit --array 1-24 --out 'r*.txt' 'echo $HECATE_NODE >r$HECATE_TASK_ID.txt; [ $HECATE_TASK_ID != 1 ] || ` + gate + `'`)
	desk.Await("hecate jobs 1 --state done | wc -l", "^24$")
	desk.Run("hecate submit --node a --out late '" + gate + "; touch late ~/ended'")
	desk.Await("hecate jobs 2", "running")
	for _, h := range []*testnet.Host{a, b} { // a new agent holds no workspace for the array's next task
		kill(h, "agent")
	}
	desk.Await("hecate clean --results --logs a b", `\Aa +freed.*owed to 2 jobs\nb +freed.*owed to 1 job`)

	desk.Run("hecate stop")
	open(a)
	open(b)
	a.Await("ls ended", "ended")
	other.Await("hecate du a", `job 1.* owed +of another coordinator`)
	other.Run("hecate clean --results --logs")
	holds(t, desk, "hecate wait 1 2; ls r*.txt late | wc -l", "25")
	holds(t, desk, "hecate clean >&2; hecate du a b | grep -c job", "0")
}

func TestCleanListsWhatWouldGoAndReportsWhatItFreed(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	project(t, desk)
	desk.Run("cd p; hecate run --name small 'head -c 2097152 /dev/zero >small'; hecate run --name large 'head -c 62914560 /dev/zero >large'")
	desk.Await("hecate du peer", `(?s)peer +60 MB +job 2 +unfetched +large\npeer +2 MB +job 1 +unfetched +small\n.*workspace +idle +p-.*in all`)
	type cleaned struct {
		Freed int64 `json:"freed_bytes"`
	}
	if freed := decode[[]cleaned](t, desk.Run("hecate clean --json peer"))[0].Freed; freed == 0 || freed > 1<<20 {
		t.Errorf("a clean that leaves the results says that it freed %d bytes", freed)
	}

	term := desk.Terminal(120, 30)
	term.Keys("hecate clean --results; echo ended with $?", "Enter")
	term.Await(`(?s)job 2 +unfetched.*job 1 +unfetched.*Delete these 62 MB for good\? \[y/N\]`)
	term.Keys("Enter")
	term.Await(`nothing was deleted\nended with 1`)
	expect(t, desk.Try("hecate clean --job 1 peer; hecate show 1; hecate get 1"), 1, "freed 2 MB", "small (2 MB) on peer, cleaned", "cleaned from peer")

	term.Keys("clear; hecate clean --results", "Enter")
	term.Await(`Delete these 60 MB`)
	desk.Run("hecate run 'touch unlisted'")
	term.Keys("y", "Enter")
	term.Await(`peer +freed 60 MB`)
	holds(t, peer, "find .local -name large -o -name unlisted | xargs -n1 basename", "unlisted")

	term.Keys("clear; hecate", "Enter")
	term.Await("peer +ready")
	term.Keys("/", "peer", "Enter", "U")
	term.Await(`job 3 +unfetched +touch unlisted`)
}

// smallDisk gives hecate a disk of its own on a host, with this much free after its own files.
func smallDisk(h *testnet.Host, free string) {
	h.Root("mount -o remount,size=$(($(df -k --output=used .local | tail -1) + " + free + "))k .local")
}

func TestANodeWithoutRoomDeclinesAndItsRowSaysWhy(t *testing.T) {
	l := newLAN(t)
	desk, a, _ := l.host("desk", "bash"), l.bare("a", "bash"), l.bare("b", "bash")
	a.Root("mkdir .local && mount -t tmpfs -o size=1g,uid=$(id -u op) tmpfs .local")
	setTable(desk, "[node.desk]\nslots = 0\n[job.default]\nprefer = ['a']")
	desk.Run("hecate add --yes a b; head -c 30000000 /dev/urandom >big")
	smallDisk(a, "40000")
	holds(t, desk, "hecate run --in big 'echo $HECATE_NODE'; hecate run 'echo $HECATE_NODE'", "b a")
	console := desk.Terminal(160, 30)
	console.Keys("hecate", "Enter")
	console.Await(`a +ready .*declined job 1: its disk has [\d.]+ MB free, and the files need 58.2 MB`)

	desk.Run(`hecate submit --node a 'echo before; cat /dev/zero >hoard; seq 5000; touch ~/full; ` + gate + `; rm hoard; echo after'`)
	a.Await("ls full", "full")
	holds(t, desk, "hecate run --array 1-60 'echo $HECATE_NODE | tee where$HECATE_TASK_ID' | uniq -c | awk '{n[$2] += $1} END {for (k in n) print k, n[k]}'", "b 60")
	console.Await(`a +busy .*its disk is full, with 0 B free`)
	desk.Await("hecate triage a", `100% full; job 3 has [\d.]+ MB there`)

	open(a)
	expect(t, desk.Try("hecate wait 3; hecate logs 3 2>&1"), 0, "before\n", "hecate: output is missing here: no space left on device\nafter\n")
	desk.Await("hecate run 'echo $HECATE_NODE'", "^a$")
}

// stalled submits a job that takes all of the peer's slots, and returns once its files are arriving and its coordinator is frozen.
func stalled(desk, peer *testnet.Host) (thaw func()) {
	desk.Run("head -c 200000000 /dev/urandom >big; hecate submit --cpus 2 --in big 'wc -c <big'")
	peer.Run(`until [ -n "$(find .local/state/hecate/*/cache -name 'part-*' -size +1M 2>/dev/null)" ]; do sleep 0.01; done`)
	desk.Run("kill -STOP $(pgrep -f '[s]erve coordinator')")
	return func() { desk.Run("kill -CONT $(pgrep -f '[s]erve coordinator')") }
}

func TestAJobThatWasStillReceivingItsFilesOutlivesARestartOfItsNode(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2")
	thaw := stalled(desk, peer)
	peer.PowerOff()
	peer.PowerOn()
	thaw()
	expect(t, desk.Try("hecate wait 1 && hecate logs 1 && hecate jobs --json 1"), 0, "200000000", `"attempt": 1`)
}

func TestStagingGivesUpItsSlotsWhileItsCoordinatorIsAway(t *testing.T) {
	l := newLAN(t)
	const table = "[node.peer]\nslots = 2\n"
	desk, peer := l.pair(table)
	other := l.host("other", "bash")
	setTable(other, "[node.other]\nslots = 0\n"+table)
	other.Run("hecate add --yes peer")
	thaw := stalled(desk, peer)
	other.Await("hecate route", "peer has 0 of 2 slots free")
	expect(t, other.Try("hecate run true"), 0)
	thaw()
	expect(t, desk.Try("hecate wait 1 && hecate logs 1"), 0, "200000000")
}
