//go:build linux && software

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// softwareDir returns the directory of the programs that scripts/software-test has installed.
func softwareDir(t *testing.T) string {
	prefix := os.Getenv("HECATE_TEST_SOFTWARE")
	if prefix == "" {
		t.Fatal("run scripts/software-test")
	}
	return prefix + "/bin"
}

func link(t *testing.T, h *testnet.Host, programs ...string) {
	for _, program := range programs {
		h.Root("ln -s " + softwareDir(t) + "/" + program + " /usr/local/bin/")
	}
}

// kernelClient runs code in a kernel through JupyterLab's WebSocket, once at the start and once when ~/again exists.
const kernelClient = `
import json, os, time, urllib.request, uuid, websocket
request = urllib.request.Request("http://127.0.0.1:9000/api/kernels?token=t", method="POST")
kernel = json.load(urllib.request.urlopen(request))["id"]
ws = websocket.create_connection("ws://127.0.0.1:9000/api/kernels/%s/channels?token=t" % kernel)
def run(code):
    ws.send(json.dumps({"header": {"msg_id": uuid.uuid4().hex, "msg_type": "execute_request", "version": "5.3"},
        "parent_header": {}, "metadata": {}, "channel": "shell", "content": {"code": code, "silent": False}}))
    while (m := json.loads(ws.recv()))["msg_type"] != "stream": pass
    print(m["content"]["text"], end="", flush=True)
run("import socket; x = 6; print(socket.gethostname())")
while not os.path.exists("again"): time.sleep(0.1)
run("print(x * 7)")
`

func TestSoftwareJupyterLab(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	link(t, gpu, "jupyter-lab")
	laptop.Write("client.py", kernelClient)
	run := laptop.Start("hecate run --port 9000:auto --idle 40s -- jupyter-lab --no-browser --IdentityProvider.token=t 2>said")
	laptop.Await("cat said", "is at http://127.0.0.1:9000/")
	client := laptop.Start(softwareDir(t) + "/python client.py >answers")
	laptop.Await("cat answers", "gpu")
	killDaemon(server, "coordinator")
	killDaemon(gpu, "agent")
	laptop.Write("again", "")
	expect(t, client(), 0)
	expectOutput(t, laptop, "cat answers", "gpu 42")
	expect(t, run(), 124) // its timers and its kernel do not keep it alive
}

func TestSoftwareUV(t *testing.T) {
	desk, a, b := newLAN(t).twoPeers("")
	link(t, desk, "uv")
	link(t, a, "uv")
	desk.Write("wheel.py", wheelMaker)
	desk.Run("UV_OFFLINE=1 uv init -q --vcs none --package p && cd p && python3 ../wheel.py 1 && uv " +
		"add -q --offline wheels/*.whl")
	program := "import greet\ndef main(): print('%s', greet.VERSION)\n"
	desk.Write("p/src/p/__init__.py", fmt.Sprintf(program, "first"))
	desk.Run("cd p; hecate submit --python --env UV_OFFLINE=1 '" + gate + "; p'")
	desk.Await("hecate jobs", "running")
	// The second job shares the environment, and has its own copy of the project.
	desk.Write("p/src/p/__init__.py", fmt.Sprintf(program, "second"))
	expectOutput(t, desk, "cd p; git init -q; cd src; hecate run --python 'p; uv run p'", "second 1 second 1")
	openGate(a)
	expectOutput(t, desk, "hecate wait 1; hecate logs 1", "first 1")
	expectOutput(t, a, "ls .local/state/hecate/*/builds | wc -l", "1")
	expectOutput(t, b, "ls .local/state/hecate/*/builds", "")
}

// makeImage makes ~/image the root directory of an image.
func makeImage(t *testing.T, h *testnet.Host) {
	testutil.NeedProgram(t, "busybox")
	h.Run("mkdir image data; echo given >data/x; cd image; mkdir -p bin etc tmp proc sys dev home srv var/tmp\n" +
		"echo inside >etc/marker; touch etc/passwd etc/group; cp /bin/busybox bin\n" +
		"for name in $(busybox --list | grep -v busybox); do ln -s /bin/busybox bin/$name; done")
}

// checkContainer runs jobs in an image on a node, and checks all that a container must not change.
func checkContainer(t *testing.T, desk, node *testnet.Host, image string) {
	flags := " --node " + node.Name + " --container " + image + " "
	expect(t, desk.Try("hecate run"+flags+`--data data --env 'X=$(id) y' --setup 'export Y=2' --out made `+
		`'cat /etc/marker data/x; echo "$X" $Y $HECATE_NODE; echo new >made; exit 4'`), 4, "inside\ngiven\n$(id) y 2 "+node.Name)
	expectOutput(t, desk, "cat made; rm made", "new")
	expectOutput(t, node, "find .local/state/hecate ! -user op", "")
	expectOutput(t, desk, "seq 3 | hecate run --stdin"+flags+"tac", "3 2 1")

	id := strings.TrimSpace(desk.Run("hecate submit" + flags +
		`'trap "sleep 1; echo saved; exit" TERM; echo up; sleep 777 & wait'`))
	desk.Await("hecate logs "+id, "up")
	expectOutput(t, desk, "hecate shell "+id+" -- cat /etc/marker", "inside")
	expect(t, desk.Try("hecate cancel "+id+"; hecate wait "+id+"; hecate logs "+id), 0, "saved")
	expect(t, desk.Try("hecate run --time 3s --grace 1s"+flags+`'trap "" TERM; sleep 777'`), 124)
	expect(t, desk.Try("hecate run --mem 60M"+flags+`'x=$(yes | head -c 200m); sleep 777'`), 137, "killed for using")
	expectOutput(t, node, "pgrep -f '[s]leep 777'", "")
}

func TestSoftwareApptainer(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	link(t, peer, "apptainer")
	makeImage(t, desk)
	desk.Run("PATH=$PATH:" + softwareDir(t) + " apptainer -q build image.sif image")
	checkContainer(t, desk, peer, "image")
	checkContainer(t, desk, peer, "image.sif")
}

func TestSoftwareOnSlurm(t *testing.T) {
	c := newCluster(t, "", "")
	link(t, c.hpc, "apptainer")
	for _, node := range c.compute {
		link(t, node, "apptainer")
	}
	makeImage(t, c.desk)
	c.desk.Run("PATH=$PATH:" + softwareDir(t) + " apptainer -q build image.sif image")
	expectOutput(t, c.desk, "hecate run --node hpc --container image.sif --data data --out made "+
		"'cat /etc/marker data/x; echo $SLURM_JOB_ID >made'; cat made", "inside given 1")
	c.desk.Write("wheel.py", wheelMaker)
	c.desk.Write("p/requirements.txt", "wheels/greet-1-py3-none-any.whl\n")
	expectOutput(t, c.desk, "cd p; python3 ../wheel.py 1; "+
		"hecate run --node hpc --python -- python -c 'import greet; print(1)'", "1")
}

// forEngines gives a host the /dev/mqueue and the cgroups that a real machine has.
const forEngines = `mkdir /run/dev && mount -t tmpfs -o mode=755 tmpfs /run/dev && cd /run/dev &&
cp -a /dev/{null,zero,full,random,urandom,tty,ptmx,fd,stdin,stdout,stderr} . && mkdir pts shm mqueue &&
mount --bind /dev/pts pts && mount --bind /dev/shm shm && mount -t mqueue none mqueue && mount --rbind /run/dev /dev &&
mount -t cgroup2 none /sys/fs/cgroup`

func TestSoftwarePodman(t *testing.T) {
	testutil.NeedProgram(t, "podman")
	desk, peer := newLAN(t).pair("")
	peer.Root("bash -c '" + forEngines + "'")
	peer.Write(".config/containers/storage.conf", "[storage]\ndriver = 'vfs'\n")
	peer.Write(".config/containers/containers.conf", "[engine]\ncgroup_manager = 'cgroupfs'\nevents_logger = 'none'\n")
	makeImage(t, desk)
	makeImage(t, peer)
	peer.Run("tar --owner=0 --group=0 -C image -c . | podman import - localhost/own:1")
	checkContainer(t, desk, peer, "image")
	checkContainer(t, desk, peer, "docker://localhost/own:1")
	expectOutput(t, peer, "podman ps -aq", "")
}

func TestSoftwareDocker(t *testing.T) {
	testutil.NeedProgram(t, "dockerd")
	desk, peer := newLAN(t).pair("")
	dockerd, _ := exec.LookPath("dockerd")
	peer.Root("bash -c '" + forEngines + "'; [ ! -e /usr/bin/podman ] || mount --bind /dev/null /usr/bin/podman")
	prefix := filepath.Dir(filepath.Dir(dockerd))
	peer.Install(prefix+"/bin/docker", "docker")
	expect(t, desk.Try("hecate run --container docker://own:1 true"), 69, "has no container runtime") // no daemon yet
	peer.Root("PATH=" + prefix + "/bin:" + prefix +
		"/sbin:$PATH setsid dockerd --iptables=false --ip-forward=false --bridge=none " +
		"--storage-driver=vfs --data-root=/var/tmp/docker --group=op >/dev/null 2>&1 &")
	makeImage(t, desk)
	makeImage(t, peer)
	peer.Await("tar -C image -c . | docker import - own:1", "sha256")
	checkContainer(t, desk, peer, "docker://own:1")
	expectOutput(t, peer, "docker ps -aq", "")
}
