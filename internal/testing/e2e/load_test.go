//go:build linux

package e2e

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
)

// newGuardedDesk returns a host whose guard is on, with a copy of sh named "hog". The test runs alone, because other
// tests would be foreign load.
func newGuardedDesk(t *testing.T) *testnet.Host {
	desk := newSerialLAN(t).host("desk", "bash")
	desk.Write(".config/hecate/routing.toml", "")
	desk.Run("cp /bin/sh hog")
	desk.Await("hecate nodes", "desk +ready")
	return desk
}

// hogs is a shell command that runs two busy loops for each core until the gate opens.
var hogs = fmt.Sprintf("for i in $(seq %d); do ~/hog -c 'until [ -e ~/go ]; do :; done' & done; wait",
	2*runtime.NumCPU())

type loadJSON struct {
	State string
	Load  struct{ CPU, Contention float64 }
}

func TestForeignLoadMakesANodeBusyUntilItEnds(t *testing.T) {
	desk := newGuardedDesk(t)
	wait := desk.Start(hogs)
	desk.Await("hecate nodes", "desk +busy .* yielding to hog")
	desk.Await("hecate nodes --json", `"contention": 0\.[2-9]`)
	desk.Await("hecate triage", `desk compute cpu-hog: hog is hogging the CPU`)
	expect(t, desk.Try("hecate submit echo ran"), 0, "desk is busy, yielding to hog; queued until it is quiet")

	openGate(desk)
	wait()
	expect(t, desk.Try("hecate wait 1"), 0)
}

func TestOwnJobsNeverMakeANodeBusy(t *testing.T) {
	desk := newGuardedDesk(t)
	desk.Run("hecate submit " + text.Quote(hogs))
	desk.Await("hecate nodes --json", `"cpu": (1,|0\.9)`)

	// Watch more samples than it takes to trip the guard. A new sample shows as a change in the load.
	seen := map[loadJSON]bool{}
	for len(seen) < 6 {
		node := decode[[]loadJSON](t, desk.Run("hecate nodes --json"))[0]
		seen[node] = true
		if node.State != "ready" {
			t.Fatalf("got %s", desk.Run("hecate nodes"))
		}
	}
}

// fakeSMI is an nvidia-smi that reports two GPUs. ~/apps lists the processes on them. It hangs while ~/hang exists.
const fakeSMI = `#!/bin/sh
[ ! -e /home/op/hang ] || exec sleep 600
case $1 in
--query-gpu=*) printf '%s, 24576, 300, 0, 40, 0x0, 0, 550.54, NVIDIA GeForce RTX 4090\n' GPU-one GPU-two ;;
*) cat /home/op/apps ;;
esac
`

func TestGPUsAreAssignedAndYieldedToOtherPrograms(t *testing.T) {
	l := newLAN(t)
	desk, box := l.host("desk", "bash"), l.bare("box", "bash")
	box.Write("smi", fakeSMI)
	box.Install(box.Path("smi"), "nvidia-smi")
	box.Write("apps", "GPU-one, 4242, 9000, /usr/bin/blender\nGPU-two, 77, 53, /opt/remote-desktop\n")
	setTable(desk, "[node.box]\nslots = 8")
	desk.Run("hecate add --yes box")

	// GPU 0 is in use by blender. The small process on GPU 1 does not count. Job 3 needs both, so it waits.
	const visible = ` 'echo "[${CUDA_VISIBLE_DEVICES-all}] $CUDA_DEVICE_ORDER $HECATE_GPU_UUIDS"'`
	expect(t, desk.Try("hecate run --needs cuda"+visible), 0, "[1] PCI_BUS_ID GPU-two")
	expect(t, desk.Try("hecate run --gpus 1 --env CUDA_VISIBLE_DEVICES=0"+visible), 2, "ask for cards with --gpus")
	expect(t, desk.Try("hecate run --node box"+visible), 0, "[]", "given no GPU")
	expect(t, desk.Try("hecate submit --gpus 2"+visible), 0, "box has a GPU in use by blender, pid 4242")

	console := desk.Terminal(120, 40)
	console.Keys("hecate", "Enter")
	console.Await("box +ready")
	console.Keys("j")
	console.Await(`2x RTX 4090 24 GB +detected(?s:.*)blender, 0.29/24 GB, 40 C`)

	// While nvidia-smi hangs, job 3 keeps waiting although blender has gone. A job without a GPU still runs.
	box.Write("hang", "")
	console.Await(`gpu 0 +no reading`)
	box.Write("apps", "")
	desk.Await("hecate why 3", "no fresh reading of its GPU")
	expect(t, desk.Try("hecate run --node box true"), 0)
	box.Run("rm hang")
	expect(t, desk.Try("hecate wait 3 && hecate logs 3"), 0, "[0,1] PCI_BUS_ID GPU-one,GPU-two")

	// GPUs are named by UUID if the job changes their order, or if the table says so.
	expect(t, desk.Try("hecate run --gpus 2 --env CUDA_DEVICE_ORDER=FASTEST_FIRST"+visible), 0,
		"[GPU-one,GPU-two] FASTEST_FIRST")
	setTable(desk, "[defaults]\ngpu_ids = \"uuid\"\n[node.box]\nslots = 8")
	expect(t, desk.Try("hecate run --gpus 2"+visible), 0, "[GPU-one,GPU-two]")
}

func TestProfileHonoursAffinityAndSkipsAFullDisk(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Root("mkdir small && mount -t tmpfs -o size=50m,uid=$(id -u op) tmpfs small")
	out := desk.Run("HECATE_HOME=~/small taskset -c 0 hecate profile")
	for _, want := range []string{", 1 core", "1 thread", "skipped: the disk is nearly full"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is not in\n%s", want, out)
		}
	}
}

func TestShowAndTriageSayWhatTheGPUDid(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Write("smi", strings.Replace(fakeSMI, "300, 0,", "3000, 2,", 1))
	desk.Install(desk.Path("smi"), "nvidia-smi")
	desk.Write("apps", "")
	desk.Run("hecate submit --gpus 1 '" + gate + "'")
	desk.Await("hecate triage 1", "the GPU was busy 2% of the time; the job was ")
	openGate(desk)
	expect(t, desk.Try("hecate wait 1; hecate show 1; hecate show 1 --json"), 0,
		"card 0 (RTX 4090), busy 2% of the time, peak 2.9 GB of 24 GB VRAM", "ask for --vram 4G", `"mean_utilisation": 0.0`)
}
