//go:build linux

package e2e

import (
	"strconv"
	"testing"

	"hecate/internal/testing/testnet"
)

// lab returns three users of one machine that has two cards and four slots. Each has a queue there.
func (l lan) lab(table string) (op, op2, op3 *testnet.Host) {
	l.t.Helper()
	op = l.host("box", "bash")
	op.Write("smi", fakeSMI)
	op.Write("apps", "")
	op.Run("chmod 755 . smi; chmod 644 apps")
	op.Install(op.Path("smi"), "nvidia-smi")
	op2, op3 = op.As("op2"), op.As("op3")
	for _, user := range []*testnet.Host{op, op2, op3} {
		setTable(user, "[node.box]\nslots = 4\n"+table)
		l.t.Cleanup(func() { checkDaemonLogs(l.t, user) })
	}
	return op, op2, op3
}

// until returns a job that runs until its user's home has a file of this name.
func until(file string) string {
	return " 'echo $CUDA_VISIBLE_DEVICES; until [ -e ~/" + file + " ]; do sleep 0.05; done'"
}

func awaitRunning(user *testnet.Host, id int) {
	user.Await("hecate logs "+strconv.Itoa(id), `^[\d,]*\n`)
}

func TestUsersGetDifferentCardsAndSeeEachOthers(t *testing.T) {
	op, op2, op3 := newLAN(t).lab("")
	op.Run("hecate submit --gpus 1 --time 1h --name fit" + until("go"))
	op2.Run("hecate submit --gpus 1 --env KEY=secret 'TOKEN=secret; '" + until("go")[1:])
	op2.Run("hecate submit --sensitive --name secret" + until("go") + "; hecate submit -- /bin/sleep 1000")
	awaitRunning(op, 1)
	awaitRunning(op2, 1)
	if first, second := op.Run("hecate logs 1"), op2.Run("hecate logs 1"); first == second {
		t.Errorf("both got card %s", first)
	}
	op3.Await("hecate who | awk '{ print $2, $3, $4 }' | sort | xargs", "USER NAME CPUS op fit 1 op2 - 1 op2 sh 1 op2 sleep 1")
	expect(t, op3.Try("hecate submit --gpus 1"+until("go")+"; hecate nodes; hecate who --json"), 0,
		" is held by op until about ", " is held by op2", "ready", "op2 holds 3 slots and 1 card", `"gpus": 1`)
	expectOutput(t, op3, "grep -rl secret /var/tmp", "")

	term := op3.Terminal(80, 24)
	term.Keys("hecate", "Enter")
	term.Await("box +ready")
	term.Keys("w")
	term.Await(`box +op +fit +1 +card [01](?s:.*)CARD-HOURS`)

	// The hold outlives the agent, and ends with the job although no agent is there to say so.
	op.Run("hecate stop")
	expect(t, op3.Try("hecate who; hecate jobs"), 0, "fit", "queued")
	openGate(op)
	awaitRunning(op3, 1)
	op3.Await("hecate usage --json", `"user": "op2",\s+"card_hours": 0\.0*[1-9]`)

	op.PowerOff()
	op.PowerOn()
	expectOutput(t, op, "hecate run --gpus 2 --cpus 4 'echo $CUDA_VISIBLE_DEVICES'", "0,1")
}

func TestANewcomerAndAWideJobGetTheirTurns(t *testing.T) {
	op, op2, op3 := newLAN(t).lab("")
	op.Run("hecate submit --gpus 1 --array 1-500" + until("go$HECATE_TASK_ID"))
	op.Await("hecate jobs", "2 running")
	op2.Run("hecate submit --gpus 2" + until("go"))
	op.Await("cat /var/tmp/hecate-ledger-*/state.json", `"cards":2,.*"reserves":true`)
	op.Write("go1", "")
	op.Await("hecate why 1_3", "kept for op2, whose turn it is")
	op.Write("go2", "")
	awaitRunning(op2, 1)

	// A user whose coordinator does not answer loses the turn.
	op3.Run("hecate submit --gpus 2 true")
	op.Await("cat /var/tmp/hecate-ledger-*/state.json", `"cards":2,.*"reserves":true`)
	op3.Run("pkill -STOP -u op3 -f '[s]erve coordinator'")
	openGate(op2)
	op.Await("hecate jobs", "2/500, 2 running")
	op3.Run("pkill -CONT -u op3 -f '[s]erve coordinator'")
}

func TestBookingsAndDrainsHoldForEveryone(t *testing.T) {
	op, op2, _ := newLAN(t).lab("")
	id := op.Run("hecate book box --gpus 1 --for 4h --reason deadline")
	expect(t, op2.Try("hecate book box --for 1h"), 1, "card 0 is booked by op until")
	expect(t, op2.Try("hecate unbook "+id), 1, "is op's")
	expect(t, op2.Try("hecate book box --for 30d"), 2, "at most 2d")
	op.PowerOff()
	op.PowerOn()
	expectOutput(t, op2, "hecate run --gpus 1 'echo $CUDA_VISIBLE_DEVICES'", "1")
	expect(t, op2.Try("hecate bookings; hecate route --gpus 2 true"), 0, id, "card 0 is booked by op until", "(deadline)")

	// A preemptible job uses the booking until its owner comes.
	op2.Run("hecate submit --gpus 2 --preemptible" + until("go"))
	awaitRunning(op2, 2)
	expectOutput(t, op, "hecate run --gpus 1 'echo $CUDA_VISIBLE_DEVICES'", "0")
	openGate(op2)
	expect(t, op2.Try("hecate wait 2; hecate show 2"), 0, "gave way to op")

	op.Run("hecate unbook " + id + " && hecate book box --from now+1h --for 1h")
	op2.Await("hecate route true", "booked by op from .* no --time that ends before then")
	op2.Run("hecate submit --time 30m" + until("end"))
	awaitRunning(op2, 3)
	expect(t, op2.Try("hecate update 3 --time 2h"), 1, "would then run into the booking of op")

	op.Run("hecate drain box --all-users --reason 'new disk'")
	op2.Await("hecate nodes", "drained .*by op for all users: new disk")
	expect(t, op2.Try("hecate submit --preemptible true; hecate resume box"), 1, "stays drained by op")
	op.Run("hecate resume box")
	op2.Run("hecate wait 4")
}

func TestAnUnusedBookingLapses(t *testing.T) {
	op, op2, _ := newLAN(t).lab("[defaults]\nbooking_lapse = '2s'")
	op.Run("hecate book box --for 1h && hecate stop")
	op2.Run("hecate run true")
	op.Await("hecate bookings; hecate triage", "lapsed(?s:.*)booking-lapsed")
}

func TestSharingCanBeTurnedOff(t *testing.T) {
	op, op2, _ := newLAN(t).lab("")
	op.Run("hecate submit --gpus 2" + until("go"))
	awaitRunning(op, 1)
	setTable(op2, "[defaults]\nsharing = false")
	op2.Run("hecate submit --gpus 1 --name unseen" + until("go"))
	awaitRunning(op2, 1)
	expectOutput(t, op, "hecate who | awk '{ print $2 }'", "USER op")
	expect(t, op2.Try("hecate who"), 1, "box has sharing = false")
}

func TestAHostileLedgerIsSurvivedAndNamed(t *testing.T) {
	op, op2, op3 := newLAN(t).lab("")
	op.Run("hecate run true; echo private >secret; chmod 600 secret")
	op2.Run(`cd /var/tmp; for n in 1 2 3; do mkdir hecate-ledger-$n; done; ln -s /home/op hecate-ledger-4
mkfifo hecate-ledger-1/state.json; ln -s /home/op/secret hecate-ledger-2/state.json
truncate -s 1T hecate-ledger-3/plans.json`)
	op3.Run(`cd /var/tmp; dir=$(printf 'hecate-ledger-\033]0;title\007'); mkdir "$dir"
head -c 999 /dev/urandom >"$dir/state.json"
setsid flock /var/tmp sleep 1000 >/dev/null 2>&1 &`)
	op.Await("flock -n /var/tmp true || echo locked", "locked")
	op.Run("hecate run --gpus 2 true && hecate run true")
	found := op.Await("hecate triage", "op3 keeps /var/tmp locked")
	expect(t, testnet.Result{Stdout: found}, 0, "op2 is disturbing the ledger", "is too large",
		"a symlink, a pipe", "cannot be understood")
	expectOutput(t, op, `{ hecate triage; hecate who; } | grep -ce private -e "$(printf '\033')"`, "0")

	// Users still do not collide while the lock is kept.
	op.Run("hecate submit --gpus 2" + until("go"))
	awaitRunning(op, 4)
	op2.Run("rm -r /var/tmp/hecate-ledger-[1-4]; hecate submit --gpus 1 true")
	op2.Await("hecate jobs", "queued .*held by op")
}

func TestAForeignProcessOnAHeldCardIsNamed(t *testing.T) {
	op, op2, _ := newLAN(t).lab("")
	op.Run("hecate submit --gpus 2" + until("go"))
	awaitRunning(op, 1)
	pid := op2.Run("setsid sleep 1000 >/dev/null 2>&1 & echo $!")
	op.Run("echo 'GPU-two, " + pid + ", 9000, python' >apps")
	op.Await("hecate triage", "a process of op2 is on card 1, which is held by job 1")
	op.Await("hecate who", "op2 +python +- +card 1  .*not started by hecate")
}

func TestAnotherUsersJobIsNotForeignLoad(t *testing.T) {
	op, op2, _ := newLAN(t).lab("")
	op.Run("hecate submit --gpus 1 'echo $$; until [ -e ~/go ]; do sleep 0.05; done'")
	op.Run("echo \"GPU-one, $(" + "until hecate logs 1 | grep .; do sleep 0.1; done), 9000, python\" >apps")
	op2.Await("hecate nodes --json", `"memory_bytes": 9437184000|9437184000`)
	expectOutput(t, op2, "hecate who | awk '{ print $2 }'", "USER op")
}

func TestAJobWaitsForThePortOfAnotherUsersJob(t *testing.T) {
	op, op2, _ := newLAN(t).lab("")
	op.Run("hecate submit --port 8891" + until("go"))
	awaitRunning(op, 1)
	op2.Run("hecate submit --port 8891 'echo $HECATE_PORT'")
	op2.Await("hecate jobs", "queued .*port 8891")
	openGate(op)
	expectOutput(t, op2, "hecate wait 1 && hecate logs 1", "8891")
	expect(t, op2.Try("hecate run --port 22 true"), 126, "port 22")
}
