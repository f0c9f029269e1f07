//go:build linux

package e2e

import (
	"strings"
	"testing"
	"time"
)

func TestShortTasksAreSentAheadOverASlowLinkAndStayCancellable(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2\n")
	peer.Delay(40 * time.Millisecond)
	if got := desk.Run(`hecate run --array 1-300 'echo $HECATE_TASK_ID' | sort -n | uniq | wc -l; hecate jobs 1 | grep -c 'sent ahead'`); !strings.HasPrefix(got, "300\n2") {
		t.Errorf("got %q", got)
	}
	desk.Run("hecate submit --array 1-1000000 'echo >>~/ran'")
	desk.Await("hecate jobs --state running,queued", ` \d{3,}/1000000`)
	desk.Run("hecate cancel 2")
	ran := peer.Run("wc -l <ran")
	desk.Run("hecate run true")
	if later := peer.Run("wc -l <ran"); later != ran {
		t.Errorf("%s tasks had run when it was cancelled, and then %s", ran, later)
	}
}

func TestWorkThatWasSentAheadLeavesANodeThatIsStuck(t *testing.T) {
	l := newLAN(t)
	desk, _ := l.pair("[node.peer]\nslots = 1\n[node.stuck]\nslots = 1\n")
	stuck := l.bare("stuck", "bash")
	desk.Run("hecate add --yes stuck")
	desk.Run(`hecate submit --array 1-1000 '[ $HECATE_NODE = peer ] || { echo >>~/ran; [ $(wc -l <~/ran) -lt 20 ] || ` + gate + `; }'`)
	desk.Await("hecate jobs", "999/1000, 1 running")
	open(stuck)
	expect(t, desk.Try("hecate wait 1"), 0)
	expect(t, stuck.Try("wc -l <ran"), 0, "20")
}
