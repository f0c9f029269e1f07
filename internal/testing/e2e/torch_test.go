//go:build linux && torch

package e2e

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// weights prints a digest of the weights in a file.
const weights = `python -c 'import sys, torch, hashlib; state = torch.load(sys.argv[1]); ` +
	`print(hashlib.sha256(repr([t.tolist() for t in state.values()]).encode()).hexdigest())' `

func TestTrainingSurvivesAPowerCutAndAPreemption(t *testing.T) {
	page, err := os.ReadFile("../../../docs/training.md")
	if err != nil {
		t.Fatal(err)
	}
	path := "PATH=" + os.Getenv("HECATE_TEST_TORCH") + "/bin:$PATH"
	desk, peers := newLAN(t).threePeers("[job.default]\ncpus = 1\nsetup = '" + path + "'")
	initProject(t, desk)
	desk.Write("p/train.py", string(regexp.MustCompile("(?s)```python\n(.*?)```").FindSubmatch(page)[1]))
	desk.Run("cd p; mkdir data; " + path + ` python -c 'import torch; torch.save(torch.randn(4096, 16), "data/points.pt")'`)
	const train = " --data data --out model.pt -- python train.py --steps 30000"
	desk.Run("cd p; hecate submit --node n1" + train)
	desk.Await("hecate jobs", " 1 +default +done")
	undisturbed := desk.Run("cd p; " + path + " " + weights + "model.pt; rm model.pt")

	desk.Run("cd p; hecate submit --prefer n1,n2,n3 --checkpoint ckpt --checkpoint-every 1s --failover 2s " +
		"--preemptible --signal USR1" + train)
	desk.Await("hecate show 2", "from attempt 1 on n1")
	peers[0].PowerOff()
	desk.Await("hecate show 2", "from attempt 2 on n2")
	desk.Run("hecate submit --priority 1 --node n2 '" + gate + "'")
	desk.Await("hecate jobs", " 2 +default +done +n3")

	expectOutput(t, desk, "cd p; "+path+" "+weights+"model.pt", strings.TrimSpace(undisturbed))
	expect(t, desk.Try("hecate show 2; hecate logs --attempt 2 2"), 0, "n1 was silent", "gave way to job 3", "stopped at step")
	last := desk.Run("hecate logs 2")
	if !regexp.MustCompile(`starting at step [1-9]`).MatchString(last) {
		t.Errorf("the last attempt did not resume: %s", last)
	}
	t.Logf("%s\n%s", desk.Run("hecate show 2"), last)
}
