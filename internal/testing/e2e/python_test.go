//go:build linux

package e2e

import "testing"

// wheelMaker writes wheels/greet-VERSION, which needs no index to install.
const wheelMaker = `
import os, sys, zipfile
v = sys.argv[1]; info = "greet-%s.dist-info/" % v
os.makedirs("wheels", exist_ok=True)
with zipfile.ZipFile("wheels/greet-%s-py3-none-any.whl" % v, "w") as z:
    z.writestr("greet.py", "VERSION = %r\n" % v)
    z.writestr(info + "METADATA", "Metadata-Version: 2.1\nName: greet\nVersion: %s\n" % v)
    z.writestr(info + "WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    z.writestr(info + "RECORD", "")
`

// gatedPython is a python3 that counts the environments it makes in ~/builds, and makes none until ~/go exists.
const gatedPython = "#!/bin/sh\nif [ \"$2\" = venv ]; then echo $$ >>~/builds; mkdir -p \"$3\"; " +
	"[ -e ~/go ] || touch \"$3/stale.$(wc -l <~/builds)\"; " + gate + "; fi\nexec /usr/bin/python3 \"$@\"\n"

func TestPythonEnvironmentIsBuiltOnceAndWhole(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 4\n")
	peer.Write("python3", gatedPython)
	peer.Install(peer.Path("python3"), "python3")
	desk.Write("wheel.py", wheelMaker)
	expect(t, desk.Try("hecate run python x.py"), 127, "--python builds")
	expect(t, desk.Try("mkdir p; cd p; hecate run --python true"), 2, "has no uv.lock")
	desk.Write("p/requirements.txt", "--no-index\n--find-links wheels\ngreet==1\n")
	desk.Write("p/main.py", "import greet, os, sys; print('version', greet.VERSION, "+
		"os.path.exists(sys.prefix + '/stale.2'))\n")

	// A build that is cancelled leaves nothing.
	desk.Run("cd p; python3 ../wheel.py 1; hecate submit --python python main.py")
	desk.Await("hecate jobs", "building its Python environment on peer")
	peer.Await("cat builds", `\d`)
	desk.Run("hecate cancel 2")
	peer.Await("ls .local/state/hecate/*/builds | wc -l", "^0$")

	// One that a power cut has left half done is made again, once for all the jobs that wait for it.
	desk.Run("cd p; hecate submit --python --array 1-3 python main.py")
	peer.Await("wc -l <builds", "^2$")
	peer.PowerOff()
	peer.PowerOn()
	peer.Await("wc -l <builds", "^3$")
	openGate(peer)
	expectOutput(t, desk, "hecate wait 3; hecate logs 3 | grep -c 'version 1'", "3")
	expectOutput(t, desk, "cd p; echo 'print(2)' >>main.py; hecate run --python python main.py", "version 1 False 2")
	expectOutput(t, peer, "wc -l <builds", "3")
	times := decode[struct {
		Travel float64 `json:"travel_s"`
		Work   float64 `json:"work_s"`
	}](t, desk.Run("hecate show --json 3_1"))
	if times.Travel <= times.Work {
		t.Errorf("the build does not count as travel: %+v", times)
	}

	expect(t, desk.Try("cd p; sed -i s/==1/==2/ requirements.txt; hecate run --python python main.py"), 126,
		"No matching distribution found for greet==2")
	expect(t, desk.Try("hecate logs 5"), 0, "No matching distribution found for greet==2")
	expect(t, desk.Try("cd p; hecate run --python requirements.txt -- true"), 2, "write --python=requirements.txt")
	expect(t, desk.Try("cd p; touch uv.lock; hecate run --python true"), 69, "has no tool for uv.lock (uv)")
	expect(t, desk.Try("cd p; touch x.sif; hecate run --container x.sif true"), 69, "has no container runtime")
	expect(t, desk.Try("hecate du peer"), 0, "environments")
	expectOutput(t, peer, "ls .local/state/hecate/*/builds | wc -l", "1")
	desk.Run("hecate clean --yes peer")
	expectOutput(t, peer, "ls .local/state/hecate/*/builds | wc -l", "0")
}
