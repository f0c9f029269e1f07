//go:build linux

package e2e

import (
	"strings"
	"testing"
)

const (
	webServer = `exec python3 -m http.server --bind 127.0.0.1 $HECATE_PORT`
	// fetch prints the status of a request to the local port that follows it.
	fetch = `python3 -c 'import sys, urllib.request as r; print(r.urlopen("http://127.0.0.1:%s/" % sys.argv[1]).status)'`
)

// echoClient sends numbered lines through the local port 9000 until ~/stop exists, and checks that each comes back. It
// keeps the number in ~/count.
const echoClient = `
import os, socket, time
s = socket.create_connection(("127.0.0.1", 9000)); f = s.makefile("rb"); n = 0
while not os.path.exists("stop"):
    n += 1; line = b"%d " % n * 1000 + b"\n"; s.sendall(line)
    assert f.readline() == line
    open("count", "a").write("x"); time.sleep(0.02)
s.shutdown(socket.SHUT_WR)
print(f.read().decode())
`

const echoServer = `
import os, socket
c, _ = socket.create_server(("127.0.0.1", int(os.environ["HECATE_PORT"]))).accept()
while data := c.recv(65536): c.sendall(data)
c.sendall(b"goodbye")
`

func TestAForwardedConnectionOutlivesEveryDaemon(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	laptop.Write("client.py", echoClient)
	laptop.Write("server.py", echoServer)
	run := laptop.Start("hecate run --port 9000:auto --in server.py python3 server.py 2>said")
	laptop.Await("cat said", `port \d+ on gpu is at http://127.0.0.1:9000/`)
	expectOutput(t, laptop, "ss -Hltn sport = 9000 | awk '{print $4}'", "127.0.0.1:9000")
	expect(t, laptop.Try("hecate run --port 9000:80 true"), 2, "cannot listen on port 9000")
	client := laptop.Start("python3 client.py")
	for _, fault := range []func(){
		func() {},
		func() { killDaemon(gpu, "agent") },
		func() { killDaemon(server, "coordinator") },
		func() { laptop.Run("pkill -9 -x ssh") },
		func() {
			gpu.Unplug()
			laptop.Await("hecate nodes", "gpu +down")
			gpu.PlugIn()
		},
	} {
		fault()
		laptop.Run(": >count")
		laptop.Await("cat count", "xxx")
	}
	laptop.Write("stop", "")
	expect(t, client(), 0, "goodbye")
	expect(t, run(), 0)
}

func TestForwardOnTheJobsOwnMachine(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	setTable(desk, "[node.desk]\nslots = 2\n")
	desk.Run("hecate submit --port 8000 'until [ -e ~/go ]; do sleep 0.05; done; " + webServer + "'; hecate submit sleep 600")
	forward := desk.Start("hecate forward 1 8000 9000:8000 >urls")
	desk.Await("cat urls", "^http://127.0.0.1:8000/\nhttp://127.0.0.1:9000/")
	early := desk.Start(fetch + " 9000") // it waits for the job to listen
	openGate(desk)
	expect(t, early(), 0, "200")
	expect(t, desk.Try("hecate forward 2"), 2, "job 2 has no --port")
	desk.Run("hecate cancel 1")
	expect(t, forward(), 0, "job 1 was cancelled")
}

func TestStdin(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 2\n")
	expectOutput(t, desk, "seq 100000 | gzip | zcat | hecate run --stdin -- sort -rn | head -2", "100000 99999")
	expectOutput(t, desk, "yes | hecate run --stdin -- head -1; echo $?", "y 0")
	expectOutput(t, desk, "yes | hecate run --stdin cat | head -1; hecate wait 3; echo $?", "y 130")
	expectOutput(t, desk, "hecate run --stdin -- wc -c </dev/null", "0")
	result := desk.Try("echo unread | { hecate run cat; cat; }")
	if result.Stdout != "unread\n" || strings.Count(result.Stderr, "ignoring the piped input") != 1 {
		t.Errorf("without --stdin: %s", result)
	}
	if result := desk.Try(": | hecate run cat"); strings.Contains(result.Stderr, "ignoring") {
		t.Errorf("an empty pipe: %s", result)
	}
	expect(t, desk.Try("hecate submit --stdin cat"), 2, "needs `hecate run`")
	expect(t, desk.Try("hecate run --stdin --retries 1 cat"), 2, "read only once")
	expect(t, desk.Try("hecate retry 1"), 1, "did not keep")

	// The job reads nothing at first, so the client must stop reading too. No fault loses or repeats a byte.
	desk.Run("head -c 40M /dev/urandom >input")
	run := desk.Start("hecate run --stdin 'touch ~/up; " + gate + "; sha256sum' <input")
	peer.Await("ls", "up")
	position := `awk '/^pos/ { print int($2 / 2^20) }' /proc/$(pgrep -f '^[h]ecate run')/fdinfo/0`
	desk.Await(position, `^[4-6]$`)
	killDaemon(peer, "agent")
	killDaemon(desk, "coordinator")
	desk.Await("hecate nodes", "peer +ready")
	desk.Await(position, `^[4-6]$`)
	openGate(peer)
	expect(t, run(), 0, desk.Run("sha256sum <input")[:64])

	// A job must not take a part of its input for the whole.
	hungUp := desk.Start("{ echo part; until [ -e stop ]; do sleep 0.1; done; } | " +
		"env --default-signal=HUP hecate run --stdin 'tee ~/got; touch ~/whole'")
	peer.Await("cat got", "part")
	desk.Run("pkill -HUP -f '^[h]ecate run'")
	desk.Await("hecate jobs | tail -1", "cancelled|input was cut short")
	desk.Write("stop", "")
	expect(t, hungUp(), 129)
	expectOutput(t, peer, "ls whole", "")
}

func TestFixedPortNeverLeadsToAnotherServer(t *testing.T) {
	desk, peer := newLAN(t).pair("[node.peer]\nslots = 4\n[job.web]\nport = 8123\n")
	desk.Run("hecate submit -t web '" + gate + "'; hecate submit --port 8123 true")
	desk.Await("hecate show 2", "peer +has a job on port 8123")
	expectOutput(t, desk, "hecate run -t web --port none --port 9999 'echo $HECATE_PORT' 2>/dev/null", "9999")
	openGate(peer)
	desk.Run("hecate wait 2; hecate submit 'python3 -u -m http.server 8124'")
	desk.Await("hecate logs 4", "Serving")
	expect(t, desk.Try("hecate run --port 8124 true"), 126, "another program on the node listens on port 8124")
	expect(t, desk.Try("hecate shell 4 -- 'touch ~/inside; sleep 100' & echo $! >visit; "+
		"hecate shell 4 -- 'until [ -e ~/inside ]; do sleep 0.05; done'; hecate cancel 4; wait $(cat visit)"),
		143, "the job has ended")
	expect(t, desk.Try("hecate run --stdin cat </"), 1, "cannot send the input")
}
