//go:build linux

package bench

import "testing"

func BenchmarkStdin(b *testing.B) {
	desk, _ := newPair(b)
	desk.Run("head -c 512M /dev/urandom >input")
	reportRatio(b, "ssh", medianTimes(b, desk, 5, 1, "",
		`sh -c 'cat input | hecate run --stdin "wc -c"'`, `sh -c 'cat input | ssh plain "wc -c"'`))
}

// sender writes 512 MB to each connection.
const sender = `
import os, socket
listener, block = socket.create_server(("127.0.0.1", 8000)), os.urandom(1 << 20)
while True:
    with listener.accept()[0] as c:
        for _ in range(512): c.sendall(block)
`

const receiver = `
import socket, sys
s, block, total = socket.create_connection(("127.0.0.1", int(sys.argv[1]))), bytearray(1 << 20), 0
while n := s.recv_into(block): total += n
assert total == 512 << 20
`

func BenchmarkForward(b *testing.B) {
	desk, peer := newPair(b)
	peer.Write("sender.py", sender)
	desk.Write("receiver.py", receiver)
	desk.Run("hecate submit --port 9000:8000 'python3 ~/sender.py'; setsid hecate forward 1 >url 2>&1 &\n" +
		"ssh -O forward -L 9001:127.0.0.1:8000 plain")
	desk.Await("cat url", "http")
	reportRatio(b, "ssh", medianTimes(b, desk, 5, 1, "", "python3 receiver.py 9000", "python3 receiver.py 9001"))
}
