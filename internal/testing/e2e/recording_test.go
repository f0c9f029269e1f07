//go:build linux && recording

package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hecate/internal/testing/testnet"
)

var framesDir = flag.String("frames", "", "the directory for the recording's frames")

const recordedTable = `
[node.laptop]
slots = 0
[node.gpu1]
slots = 8
[node.gpu2]
slots = 16
[node.mini]
slots = 4
[job.render]
needs = ["metal"]
`

// camera saves a terminal's screen as NUMBER-CENTISECONDS.txt, where the second part says how long to show it.
type camera struct {
	*testing.T
	term   *testnet.Terminal
	frames int
}

// film presses keys, waits for a pattern, and then saves count frames, each of which is shown for a time.
func (c *camera) film(count int, each time.Duration, pattern string, keys ...string) {
	c.term.Keys(keys...)
	c.term.Await(pattern)
	for i := range count {
		if i > 0 {
			time.Sleep(each)
		}
		c.frames++
		name := fmt.Sprintf("%03d-%d.txt", c.frames, each.Milliseconds()/10)
		if err := os.WriteFile(filepath.Join(*framesDir, name), []byte(c.term.Styled()), 0o644); err != nil {
			c.Fatal(err)
		}
	}
}

// TestRecording plays the scene of the README's recording. scripts/record runs it, and draws its frames.
func TestRecording(t *testing.T) {
	l := newSerialLAN(t)
	laptop, gpu1, gpu2 := l.host("laptop", "bash"), l.host("gpu1", "bash"), l.bare("gpu2", "bash")
	l.bare("mini", "bash")
	withCards(gpu1, "24576 RTX 4090", "24576 RTX 4090")
	withCards(gpu2, "81920 A100", "81920 A100", "81920 A100", "81920 A100")
	setTable(laptop, recordedTable)
	for _, node := range []string{"gpu1", "gpu2", "mini"} { // one at a time, since they share the cores that they measure
		laptop.Run("hecate add --yes " + node)
	}
	laptop.Await("hecate nodes | grep -c 'under load' || true", `^0`)

	colleague := gpu1.As("op2")
	setTable(colleague, "[node.gpu1]\nslots = 8\n")
	withTrainer(t, colleague)
	colleague.Run("cd p; hecate submit --gpus 1 --time 2h ./train.py; hecate book gpu1 --gpus 1 --from now+4hours --for 3h")
	withTrainer(t, laptop)
	laptop.Run(`cd p
		hecate submit -t render --name render blender || true
		hecate submit --node gpu1 --gpus 1 --time 50m --name finetune ./train.py
		hecate submit --gpus 1 --time 90m --grid lr=0.1,0.01 --name sweep -- ./train.py {lr}
		hecate submit --gpus 2 --time 3h --checkpoint ckpt --checkpoint-every 10s --name pretrain ./train.py
		hecate submit --gpus 2 --time 1h --needs 'vram>=40' --name eval ./train.py`)
	laptop.Await("hecate logs 4", `step +2000 `)
	laptop.Run("cd p; hecate submit --node mini --array 1-200 --name align sleep 2")

	c := &camera{T: t, term: laptop.Terminal(120, 32)}
	c.term.Keys("cd p; hecate", "Enter")
	c.term.Await(`mini +ready`)
	c.film(3, time.Second, `gpu 0(?s:.*)running`, "j")
	c.film(4, time.Second, `The next 6h`, "5")
	c.film(1, time.Second/2, `Job 6(?s:.*)Log of task`, "2")
	c.film(1, 2*time.Second, `Job 5(?s:.*)mini +has`, "j")
	c.film(4, time.Second, `Job 4(?s:.*)gpu \d+%`, "j")
	c.film(1, time.Second/2, `Commands`, ":")
	c.film(1, time.Second/2, `: log`, "log")
	c.film(1, 2*time.Second, `hecate logs -f 4`, " pre")
	c.film(1, time.Second/10, `─ Jobs`, "Escape")
	c.film(2, time.Second, `Map of 4 nodes`, "3")
	c.film(3, time.Second, `backlog +cleared`, "4")
}
