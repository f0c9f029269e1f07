//go:build linux

package e2e

import (
	"os"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

// withCards gives a host stand-in GPUs, each written as "MEGABYTES NAME".
func withCards(h *testnet.Host, cards ...string) {
	h.Install("testdata/lab/nvidia-smi", "nvidia-smi")
	h.Write("cards", strings.Join(cards, "\n")+"\n")
	h.Root("install -m 644 /home/op/cards /var/tmp/cards")
}

// withTrainer gives a user the project ~/p, whose train.py looks like a training run.
func withTrainer(t *testing.T, user *testnet.Host) {
	script, err := os.ReadFile("testdata/lab/train.py")
	if err != nil {
		t.Fatal(err)
	}
	user.Run("git init -q p")
	user.Write("p/train.py", string(script))
}

func TestConsoleShowsAndRunsAGPULab(t *testing.T) {
	l := newLAN(t)
	desk, box := l.host("desk", "bash"), l.bare("box", "bash")
	withCards(box, "24576 RTX 4090", "24576 RTX 4090")
	withTrainer(t, desk)
	setTable(desk, "[node.desk]\nslots = 0\n[node.box]\nslots = 4\n")
	desk.Run("hecate add --yes box && cd p && hecate submit --gpus 1 --time 2h --checkpoint ckpt --name fit ./train.py")
	term := desk.Terminal(120, 36)
	term.Keys("cd p; hecate", "Enter")
	term.Await(`box +ready .* 1/2 free`)

	// The pane follows the running job.
	term.Keys("2")
	term.Await(`Job 1: fit(?s:.*)checkpoint +ckpt`)
	term.Await(`cpu \d+%(?s:.*)mem [\d.]+ MB(?s:.*)gpu \d+%`)
	term.Await(`step +200 +loss`)

	// A shell opens on the free card, and the card is then held.
	term.Keys("5")
	term.Await(`have a card now: 1 of 2, on box(?s:.*)box:0 +RTX 4090 +1 fit .* \d+ C +free at(?s:.*)box:1 +RTX 4090 +free`)
	term.Keys("j", "n")
	term.Await(`--node box --gpus 1`)
	term.Keys("Enter")
	desk.Await("hecate show 2 --json", `"state": "running"`)
	desk.Run("cd p; hecate submit --gpus 1 --time 1h --name next ./train.py; hecate submit --hold true")
	desk.Run("hecate cancel 2")
	term.Await(`hecate +1 Swarm`)
	term.Keys("5")
	term.Await(`A new job gets card 1 of box(?s:.*)box:1 +RTX 4090 +3 next`)

	// A booking is made from the card, and ended there.
	term.Keys("b")
	term.Await(`book box: --gpus 1 --from \d\d:\d\d --for 2h`)
	term.Keys("Enter")
	term.Await(`now booked for op(?s:.*)`)
	term.Await(`booked by you░`)
	expect(t, desk.Try("hecate bookings"), 0, "box", "upcoming")

	// A click on the second tab, marks, and the palette.
	term.Keys("\x1b[<0;20;1M")
	term.Await(`─ Jobs `)
	term.Keys("*", "x")
	term.Await(`Cancel 3 jobs\?`)
	term.Keys("y")
	term.Await(`cancelled 3 jobs`)
	desk.Await("hecate jobs --state cancelled | grep -c cancelled", `^4\n`)
	term.Keys(":", "drn box")
	term.Await(`\$ hecate drain box`)
	term.Keys("Enter", "y")
	desk.Await("hecate nodes", `box +drained`)

	term.Keys("3")
	term.Await(`Map of 2 nodes(?s:.*)GPU .*\d+C`)
}
