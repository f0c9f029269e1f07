//go:build linux

package e2e

import (
	"maps"
	"testing"
)

// sweep is a grid whose tasks write their loss, and fail if they see a sibling's file.
const sweep = `hecate submit --grid lr=0.1,0.01 --grid seed=1..2 --out metrics.json ` +
	`'[ ! -e metrics.json ] && echo training && echo "{\"loss\": {lr}{seed}, \"acc\": {seed}, \"note\": NaN}" >metrics.json'`

func TestEachTaskOfAGridHasItsOwnDirectoryAndMetrics(t *testing.T) {
	desk, _, _ := newLAN(t).twoPeers("")
	initProject(t, desk)
	expectOutput(t, desk, "cd p; "+sweep+" && hecate wait 1 && ls hecate-1/*/*", "1 "+
		"hecate-1/lr=0.01,seed=1/metrics.json hecate-1/lr=0.01,seed=2/metrics.json "+
		"hecate-1/lr=0.1,seed=1/metrics.json hecate-1/lr=0.1,seed=2/metrics.json")
	expect(t, desk.Try("hecate jobs 1; hecate show 1_4; hecate logs 1"), 0,
		"lr=0.1 seed=2", "hecate-1/lr=0.01,seed=2/", "task 1_3 (lr=0.01 seed=1):")
	expectOutput(t, desk, "hecate jobs 1 --metrics metrics.json --sort -loss | awk '{ print $1, $(NF-2) }'",
		"ID loss 1_2 0.12 1_1 0.11 1_4 0.012 1_3 0.011")
	type task struct {
		Params  map[string]string
		Metrics map[string]*float64
	}
	best := decode[[]task](t, desk.Run("hecate jobs 1 --metrics metrics.json --sort loss --json"))[0]
	if !maps.Equal(best.Params, map[string]string{"lr": "0.01", "seed": "1"}) || *best.Metrics["loss"] != 0.011 {
		t.Errorf("the best task is %+v", best)
	}
	expectOutput(t, desk, "cd p; hecate run --after 1 'ls hecate-1 | wc -l'", "4")
	expectOutput(t, desk, "rm -r p/hecate-1; "+
		"hecate jobs 1 --metrics metrics.json --sort loss | awk 'NR == 2 { print $1 }'", "1_3")
	expectOutput(t, desk, "mkdir got; cd got; hecate get 1_2", "hecate-1/lr=0.1,seed=2/metrics.json")

	term := desk.Terminal(80, 24)
	term.Keys("hecate --view jobs", "Enter")
	term.Await("4/4")
	term.Keys("G", "Enter")
	term.Await("loss +acc")
	term.Keys("o")
	term.Await(`lowest loss first(?s:.*)WHY.*\n.*1_3 .*lr=0.01 seed=1 +0.011`)
}

func TestATasksResultsArriveAsItEndsAndValuesStayText(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2")
	desk.Write("p/runs.csv", "\ufeffText;wait\r\n\"$(touch pwned); 'a/b\";no\r\n;\r\nslow;yes\r\n")
	desk.Run(`cd p; hecate submit --grid runs.csv --out r '[ {wait} = no ] || ` + gate + `; echo {text} >r; ls >>r'`)
	expectOutput(t, desk, "cd p; hecate wait 1_1; cat hecate-1/*a%2Fb,wait=no/r", "$(touch pwned); 'a/b r")
	openGate(peer)
	expectOutput(t, desk, "cd p; hecate wait 1; cat hecate-1/text=slow,wait=yes/r", "slow r")

	expectOutput(t, desk, `cd p; printf 'x\ny\n' | hecate run --each - --task-dirs --retries 1 --out r `+
		`'echo {}$HECATE_ATTEMPT >r; [ $HECATE_ATTEMPT = 2 ]'; grep -r . hecate-2 | sort`, "hecate-2/1/r:x2 hecate-2/2/r:y2")
	expect(t, desk.Try("hecate jobs 2 --json"), 0, `"line": "y"`)
}

func TestSweepsCheckpointsAndDataWorkWithAQueueOnAServer(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	initProject(t, laptop)
	laptop.Run("cd p; HECATE_QUEUE=local hecate run --node laptop --grid lr=0.1 --grid seed=1 --out metrics.json " +
		"'echo other >metrics.json'; echo 'hecate-*/' >>.gitignore")
	laptop.Run("cd p; mkdir data; echo rows >data/x; " + sweep + "; hecate wait 1")
	expectOutput(t, laptop, "cd p; cat hecate-1/lr=0.1,seed=1/*", `other {"loss": 0.11, "acc": 1, "note": NaN}`)
	expect(t, laptop.Try("hecate jobs 1 --metrics metrics.json"), 0, "0.012")
	expect(t, laptop.Try("HECATE_QUEUE=local hecate jobs 1 --metrics metrics.json"), 0, "not a JSON object")

	laptop.Run("cd p; hecate submit --hold --data data --checkpoint ckpt 'cp data/x ckpt; " + gate + "'; rm -r data")
	laptop.Run("hecate release 2")
	laptop.Await("hecate show 2", "in 1 file")
	gpu.PowerOff()
	expectOutput(t, laptop, "cd p; hecate get 2 && cat ckpt/x", "ckpt/x rows")
	expect(t, server.Try(onServer+"du server"), 0, "datasets", "checkpoints")
}
