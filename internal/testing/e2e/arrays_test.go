//go:build linux

package e2e

import (
	"strings"
	"testing"
	"time"

	"hecate/internal/render/text"
)

func TestPipelinedTasksCrossASlowLinkAndCanBeCancelled(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2\n")
	peer.Delay(40 * time.Millisecond)

	// Every task runs, and the job's listing says that tasks were sent ahead.
	got := desk.Run(`hecate run --array 1-300 'echo $HECATE_TASK_ID' | sort -n | uniq | wc -l; ` +
		`hecate jobs 1 | grep -c 'sent ahead'`)
	if !strings.HasPrefix(got, "300\n2") {
		t.Errorf("got %q", got)
	}

	// Once the cancel has returned, none of the tasks that were sent ahead may start.
	desk.Run("hecate submit --array 1-1000000 'echo >>~/ran'")
	desk.Await("hecate jobs --state running,queued", ` \d{3,}/1000000`)
	desk.Run("hecate cancel 2")
	ran := peer.Run("wc -l <ran")
	desk.Run("hecate run true")
	if later := peer.Run("wc -l <ran"); later != ran {
		t.Errorf("%s tasks had run when it was cancelled, and then %s", ran, later)
	}
}

func TestPipelinedTasksLeaveAStuckNode(t *testing.T) {
	l := newLAN(t)
	desk, _ := l.pair("[node.peer]\nslots = 1\n[node.stuck]\nslots = 1\n")
	stuck := l.bare("stuck", "bash")
	desk.Run("hecate add --yes stuck")

	// The 20th task on "stuck" blocks. The tasks that were sent ahead behind it must move to the peer.
	desk.Run(`hecate submit --array 1-1000 '[ $HECATE_NODE = peer ] || ` +
		`{ echo >>~/ran; [ $(wc -l <~/ran) -lt 20 ] || ` + gate + `; }'`)
	desk.Await("hecate jobs", "999/1000, 1 running")
	openGate(stuck)
	expect(t, desk.Try("hecate wait 1"), 0)
	expect(t, stuck.Try("wc -l <ran"), 0, "20")
}

func TestArraySpreadsOverNodesAndRetriesOnlyFailedTasks(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("[node.peer]\nslots = 2\n[node.other]\nslots = 2")
	other := l.bare("other", "bash")
	desk.Run("hecate add --yes other; echo input >in")

	// In their first attempts, task 7 fails and task 20 blocks.
	const task = `cat in; hostname >who; ` +
		`case $HECATE_TASK_ID.$HECATE_ATTEMPT in 7.1) echo broken; exit 3;; 20.1) ` + gate + `;; esac`
	desk.Run("hecate submit --array 1-20 --in in --out who " + text.Quote(task))
	console := desk.Terminal(120, 30)
	console.Keys("hecate --view jobs", "Enter")
	console.Await(`running +2 nodes .*█ 19/20, 1 running, 1 failed, about`)
	console.Keys("Enter", "f")
	console.Await(`unsuccessful(?s:.*)> +1_7 +failed .* exit 3`)
	console.Keys("l")
	console.Await("^broken")

	// Each node was sent the input once, and returns its own version of "who".
	openGate(peer)
	openGate(other)
	expect(t, desk.Try("hecate wait 1"), 3, "who here differs and was kept")
	expect(t, desk.Try("cat who* | sort; grep -c 'sent files' .local/state/hecate/*/coordinator.log"), 0,
		"other\npeer\n2\n")

	expect(t, desk.Try("hecate retry 1 && hecate wait 1 && hecate show 1"), 0, "20/20", "slowest")
	if attempts := desk.Run(`hecate jobs 1 --json | grep -c '"attempt": 2'`); attempts != "1" {
		t.Errorf("%s tasks ran again", attempts)
	}
}
