//go:build linux

package e2e

import (
	"testing"
	"time"
)

// sentBytes prints how many bytes the coordinator sent for each transfer to a node.
const sentBytes = `sed -n 's/.*sent files.* bytes=//p' ~/.local/state/hecate/*/coordinator.log`

func TestADatasetGoesToANodeOnceAndOnlyChangesFollow(t *testing.T) {
	desk, _, _ := newLAN(t).twoPeers("")
	initProject(t, desk)
	desk.Run("cd p; mkdir -p data/train; head -c 3000000 /dev/urandom >data/train/big; echo one >data/labels")
	expect(t, desk.Try("cd p; hecate run --max-tree 1M true"), 2, "--data")
	const run = "cd p; hecate run --max-tree 1M --data data "
	expectOutput(t, desk, run+"--node b 'cat data/labels; wc -c <$HECATE_DATA_DATA/train/big; "+
		"rm -f data/labels || echo x >>data/train/big || echo read-only'", "one 3000000 read-only")
	expectOutput(t, desk, "find .local -size +1M -not -path '*/bin/*' -not -name 'state.db*'", "")
	desk.Await("cd p; hecate route --data data true", "b, already has its data")

	// The edit keeps the file's size and time.
	desk.Run("cd p/data; cp -p labels ../old; echo two >labels; touch -r ../old labels; rm ../old")
	expectOutput(t, desk, run+"--node b cat data/labels", "two")
	expectOutput(t, desk, sentBytes+" | awk '{ print ($1 > 100000) }'", "1 0")
	expectOutput(t, desk, "hecate show 2 | grep -c wrote.*labels", "0")

	desk.Run("cd p; hecate submit --hold --node a --data data true; echo three >data/labels; hecate release 3")
	expect(t, desk.Try("hecate wait 3; hecate show 3"), 0, "labels has changed since the job was submitted")
	expect(t, desk.Try("hecate clean --yes b && ! hecate du b | grep 'MB.*datasets'"), 0)
}

func TestADatasetIsNeverSilentlyStaleOrChanged(t *testing.T) {
	laptop, _, gpu := newLAN(t).served("")
	initProject(t, laptop)
	laptop.Run("cd p; mkdir out; echo old >out/x; touch -t 202001010000 out/x")
	laptop.Run("cd p; hecate run --data out 'chmod -R u+w out/; echo bad >out/x'")
	expectOutput(t, laptop, "cd p; hecate run --data out cat out/x", "old")

	laptop.Run("cd p; hecate submit --hold --out out true\n" +
		"hecate submit --out 'o*/y' 'mkdir -p out; echo new >out/y; " + gate + "'")
	expect(t, laptop.Try("cd p; hecate submit --after 3 --data out true"), 2, "leave out --data")
	laptop.Run("cd p; hecate submit --after 4 --data out true; hecate cancel 3")
	openGate(gpu)
	laptop.Await("hecate show 5", "job 4's result out/y would be hidden by --data out")

	laptop.Run("hecate clean --yes; hecate retry 2")
	laptop.Await("hecate show 2", "no longer keeps that version of its data out")
}

func TestACutTransferOfADatasetResumes(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Delay(20 * time.Millisecond) // so that the transfer can be cut in the middle
	desk.Run("head -c 150000000 /dev/urandom >big && hecate submit --data big 'cksum <big'")
	desk.Await("hecate jobs", "sending files to peer: [3-8]\\d%")
	killDaemon(desk, "coordinator")
	expectOutput(t, desk, "hecate wait 1 && hecate logs 1", foldSpace(desk.Run("cksum <big")))
	expectOutput(t, desk, sentBytes+" | awk 'END { print ($1 < 120000000) }'", "1")
	expectOutput(t, peer, "find .local -size +100M -printf '%i\\n' | sort -u | wc -l", "1")
}

func TestDeclaredDataRoutesAndSensitiveDataStays(t *testing.T) {
	l := newLAN(t)
	desk, a, _ := l.twoPeers("[node.a.data]\ncorpus = '~/corpus'\ngone = '/nowhere'\n[sensitive]\npaths = ['**/patients/**']")
	a.Write("corpus/words", "declared\n")
	expectOutput(t, desk, "hecate run --prefer b --data corpus cat corpus/words", "declared")
	expect(t, desk.Try("hecate route --node b --data corpus true"), 69, "lacks the data corpus")
	expect(t, desk.Try("hecate run --data gone true"), 126, "its data gone cannot be found at /nowhere")
	expect(t, desk.Try("hecate run --data korpus true"), 2, "the table declares corpus")

	desk.Write("study/patients/x", "private")
	desk.Run("mkdir linked; ln -s ../study/patients/x linked/y")
	for _, data := range []string{"study", "linked"} {
		expect(t, desk.Try("hecate route --data "+data+" true"), 69, "not marked")
	}
	expect(t, desk.Try("hecate run --data ~ true"), 2, "--data")

	setTable(desk, "")
	expectOutput(t, desk, "hecate run --node desk --data study 'readlink study'", "/home/op/study")
}

func TestHistoryDoesNotCountSetup(t *testing.T) {
	desk, _, _ := newLAN(t).twoPeers("[defaults]\nhistory_min_runs = 1\n[job.t]")
	desk.Run("hecate run -t t --node a --setup 'sleep 3' true; hecate run -t t --node b sleep 2")
	expect(t, desk.Try("hecate route -t t true; hecate show 1"), 0, "[history] run: t: a,", "of which setup")
}
