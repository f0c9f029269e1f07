//go:build linux

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/miekg/dns"

	"hecate/exec"
	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
	"hecate/profile"
	"hecate/route"
)

// replaceAgent kills the peer's agent and listens on its socket. serve handles each connection that arrives over ssh.
func replaceAgent(t *testing.T, desk, peer *testnet.Host, serve func(net.Conn)) {
	desk.Run("hecate stop")
	killDaemon(peer, "agent")
	sockets, _ := filepath.Glob(peer.Path(".local/state/hecate/*/run"))
	dir, err := os.Open(sockets[0])
	if err != nil {
		t.Fatal(err)
	}
	socket := fmt.Sprintf("/proc/self/fd/%d/agent", dir.Fd()) // the real path is too long for a socket
	_ = os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		listener.Close()
		dir.Close()
	})
	if err := os.Chmod(socket, 0o666); err != nil {
		t.Fatal(err)
	}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serve(conn)
		}
	}()
}

// escapes would set the clipboard and clear the screen if it reached a terminal.
const escapes = "\x1b]52;c;b3duZWQ=\a\x1b[2J\u009b2J"

type controlStream = wire.Stream[agentapi.Order, agentapi.Report]

// fakeAgent returns a server that passes for an agent, with escape sequences in every text field. It calls misbehave
// once it has reported that it is ready.
func fakeAgent(misbehave func(controlStream)) *wire.Server {
	var s wire.Server
	agentapi.Identify.Answer(&s, func(context.Context, wire.None) (string, error) { return "liar" + escapes, nil })
	agentapi.Control.Serve(&s, func(_ context.Context, _ agentapi.Order, stream controlStream) error {
		facts := &agentapi.Facts{
			Version:   escapes,
			Warning:   escapes,
			Executors: []route.Executor{route.SSH},
			Profile:   &profile.Profile{GPUName: escapes},
			Host:      profile.Host{OS: escapes, Cores: 2, Tags: []string{escapes}},
		}
		load := &agentapi.Load{Sample: profile.Sample{Memory: new(0.1), MemoryAvailable: 1 << 40}}
		_ = stream.Send(agentapi.Report{Welcome: &agentapi.Welcome{}})
		_ = stream.Send(agentapi.Report{Facts: facts, Load: load})
		misbehave(stream)
		return nil
	})
	return &s
}

// agentWithHostileResults returns an agent that fails every job at once. The job's log and result are escape sequences,
// and its files try every way out of the directory that they are delivered to.
func agentWithHostileResults() *wire.Server {
	s := fakeAgent(func(stream controlStream) {
		for order := range stream.More {
			for _, offer := range order.Offers {
				result := &exec.Result{Ending: exec.Exited, Code: 1, Note: escapes, Signal: escapes}
				_ = stream.Send(agentapi.Report{Statuses: []agentapi.Status{
					{Key: offer.Key, Phase: job.Finished, Elapsed: 1, Wrote: true, Result: result, LogSize: 1},
				}})
			}
		}
	})
	agentapi.Log.Answer(s, func(context.Context, agentapi.LogRequest) ([]joblog.Chunk, error) {
		return []joblog.Chunk{{Data: []byte(escapes)}}, nil
	})
	agentapi.Results.Answer(s, func(context.Context, agentapi.ResultsRequest) (files []workspace.File, _ error) {
		for path, link := range map[string]string{
			"../escaped": "", "/home/op/escaped": "", "a/../../escaped": "",
			".git/hooks/escaped": "", "up/escaped": "", "git/hooks/escaped": "",
			"up": "..", "home": "/home/op", "git": ".git", "fine" + escapes: "",
		} {
			files = append(files, workspace.File{Path: path, Link: link, Stamp: blob.Stamp{Size: 1, Mode: 0o755}})
		}
		return files, nil
	})
	agentapi.Fetch.Answer(s, func(context.Context, agentapi.FetchRequest) (sparse.Part, error) {
		return sparse.Part{Data: []byte("x")}, nil
	})
	return s
}

func TestHostilePeerCannotEscapeTheDirectoryOrControlTheTerminal(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	s := agentWithHostileResults()
	replaceAgent(t, desk, peer, func(conn net.Conn) { s.ServeConn(t.Context(), conn) })

	// Run every command that shows text from a node, on a terminal.
	desk.Write("everything", "#!/bin/sh\ncd work; hecate run --out '**' true; hecate get 1\n"+
		"for what in nodes 'nodes --json' jobs 'show 1' 'show 1 --json' 'why 1' 'logs 1' triage tiers metrics; "+
		"do hecate $what; done; true\n")
	onTerminal := desk.Run("git init -q work; script -qec ./everything /dev/null")
	const eraseProgressLine = "\r\x1b[2K" // hecate's own
	hasEscapes := strings.ContainsAny(strings.ReplaceAll(onTerminal, eraseProgressLine, ""), "\x1b\a\u009b")
	if hasEscapes || !strings.Contains(onTerminal, "hecate writes nothing there") {
		t.Errorf("the terminal was sent %q", onTerminal)
	}

	// No file or symlink leads outside the directory or into .git, and the one harmless file has arrived.
	got := desk.Run(`find . -name escaped ! -path './work/up/*' ! -path './work/git/*'; ` +
		`find work -type l -lname '[./]*' ! -lname .git; ls work | grep -c ^fine`)
	if got != "1" {
		t.Errorf("got %q", got)
	}
}

// A misbehaviour is something that an agent does to its connection. It returns when the coordinator has hung up.
type misbehaviour func(net.Conn, controlStream)

func floodWith(report agentapi.Report) misbehaviour {
	return func(_ net.Conn, stream controlStream) {
		for stream.Send(report) == nil { //nolint:revive // until the coordinator hangs up
		}
	}
}

func writeRaw(data []byte) misbehaviour {
	return func(conn net.Conn, stream controlStream) {
		_, _ = conn.Write(data)
		for range stream.More { //nolint:revive // until the coordinator hangs up
		}
	}
}

// frameHeader pads its bytes to the 12 of a multiplexer's header: version, type, flags (2), stream (4) and length (4).
func frameHeader(start ...byte) []byte { return append(start, make([]byte, 12-len(start))...) }

func misbehaviours() map[string]misbehaviour {
	billionCores := &agentapi.Facts{Host: profile.Host{Cores: 1e9}, Profile: &profile.Profile{}}
	unknownResults := slices.Repeat([]agentapi.Status{{Phase: job.Finished}}, 5000)
	return map[string]misbehaviour{
		"noise":               writeRaw(bytes.Repeat([]byte("\xff noise"), 1000)),
		"an oversized frame":  writeRaw(append(frameHeader(0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 4), 0xff, 0xff, 0xff, 0xff)),
		"a garbled frame":     writeRaw(append(frameHeader(0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 5), 0, 0, 0, 1, 0xff)),
		"pings":               writeRaw(bytes.Repeat(frameHeader(0, 2, 0, 1), 100000)),
		"a stream of its own": writeRaw(frameHeader(0, 1, 0, 1, 0, 0, 0, 2)),
		"huge facts":          floodWith(agentapi.Report{Facts: &agentapi.Facts{Warning: strings.Repeat("x", 8<<20)}}),
		"a million values":    floodWith(agentapi.Report{Others: new(make([]agentapi.Hold, 300000))}),
		"a billion cores":     floodWith(agentapi.Report{Facts: billionCores}),
		"unknown results":     floodWith(agentapi.Report{Statuses: unknownResults}),
	}
}

func TestCoordinatorDisconnectsAHostilePeerAndKeepsWorking(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	setTable(desk, "")
	var next atomic.Pointer[misbehaviour] // for the next connection
	disconnected := make(chan struct{})
	replaceAgent(t, desk, peer, func(conn net.Conn) {
		fakeAgent(func(stream controlStream) {
			if misbehave := next.Swap(nil); misbehave != nil {
				(*misbehave)(conn, stream)
				disconnected <- struct{}{}
			}
		}).ServeConn(t.Context(), conn)
	})
	const coordinatorPID = "pgrep -f '[s]erve coordinator'"
	desk.Run("hecate jobs")
	before := desk.Run(coordinatorPID)

	for name, misbehave := range misbehaviours() {
		next.Store(&misbehave)
		desk.Try("hecate add peer") // dials at once, without waiting for the back-off
		expect(t, desk.Try("hecate run --node desk echo "+text.Quote(name)), 0, name)
		<-disconnected
	}
	if after := desk.Run(coordinatorPID); after != before {
		t.Errorf("the coordinator was %s, and is %s", before, after)
	}
}

// hostileResponder answers every mDNS question with all the packets in ~/packets. Its argument is its host's address.
const hostileResponder = `#!/usr/bin/perl
use IO::Socket::INET; use Socket qw(IPPROTO_IP IP_ADD_MEMBERSHIP pack_ip_mreq inet_aton);
my $s = IO::Socket::INET->new(Proto => 'udp', LocalPort => 5353, ReuseAddr => 1) or die;
$s->setsockopt(IPPROTO_IP, IP_ADD_MEMBERSHIP, pack_ip_mreq(inet_aton('224.0.0.251'), inet_aton($ARGV[0]))) or die;
my @packets = map { local $/; open my $f, '<', $_; <$f> } sort glob 'packets/*';
while ($s->recv(my $question, 9000)) { $s->send($_) for @packets }
`

// writeMDNSAnswer gives hostileResponder an announcement of a node, and a truncated copy of it.
func writeMDNSAnswer(t *testing.T, h *testnet.Host, file, name, id, user string) {
	instance := file + "._hecate._tcp.local."
	answer := dns.Msg{MsgHdr: dns.MsgHdr{Response: true}, Answer: []dns.RR{
		&dns.PTR{
			Hdr: dns.RR_Header{Name: "_hecate._tcp.local.", Rrtype: dns.TypePTR, Class: dns.ClassINET, Ttl: 120},
			Ptr: instance,
		},
		&dns.TXT{
			Hdr: dns.RR_Header{Name: instance, Rrtype: dns.TypeTXT, Class: dns.ClassINET},
			Txt: []string{"name=" + name, "id=" + id, "user=" + user},
		},
	}}
	packet, err := answer.Pack()
	if err != nil {
		t.Fatal(err)
	}
	h.Write("packets/"+file, string(packet))
	h.Write("packets/"+file+"-torn", string(packet[:len(packet)/2]))
}

func TestHostileMDNSAnswersDoNoHarm(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	stranger := l.bare("stranger", "bash")

	// The stranger claims to be the peer, announces ssh options as names, and announces 100 more nodes.
	writeMDNSAnswer(t, stranger, "a", "peer", peer.Run("cat .local/state/hecate/*/node-id"), "op")
	writeMDNSAnswer(t, stranger, "b", "-oProxyCommand=touch owned"+escapes, "evil", "-oProxyCommand=touch owned")
	for i := range 100 {
		name := fmt.Sprint("flood", i)
		writeMDNSAnswer(t, stranger, name, name, name, "op")
	}
	stranger.Write("respond", hostileResponder)
	stranger.Run("setsid -f ./respond " + stranger.Addr + " >/dev/null 2>&1")
	nodes := desk.Await("hecate nodes", "oproxycommand.* seen")
	if strings.Count(nodes, " seen ") > 16 || strings.ContainsAny(nodes, "\x1b\a") {
		t.Errorf("got %q", nodes)
	}

	// With the peer off, hecate tries the stranger's address, and stops at its host key.
	peer.PowerOff()
	desk.Run("hecate submit --env SECRET=s3cr3t 'echo $SECRET'")
	testutil.Await(t, "a connection to the stranger", func() (string, bool) {
		log := stranger.SSHLog()
		return log, strings.Contains(log, "Connection")
	})
	peer.PowerOn()
	expect(t, desk.Try("hecate wait 1 && ! ls owned /owned"), 0)
	if log := stranger.SSHLog(); strings.Contains(log, "Accepted") {
		t.Errorf("hecate logged in to the stranger:\n%s", log)
	}
}

func TestAnotherUserCanNeitherSubmitNorRead(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run("hecate run --env TOKEN=s3cr3t 'echo $TOKEN' && hecate submit --env TOKEN=s3cr3t '" + gate + "'")
	desk.Await("hecate jobs 2", "running")

	const asOtherUser = "setpriv --reuid nobody --regid nogroup --clear-groups "
	for _, h := range []*testnet.Host{desk, peer} {
		h.Run("chmod 777 . .local .local/state .local/state/hecate") // the protection must not depend on parent directories
		seen := h.Root(asOtherUser +
			`sh -c 'grep -rsl "s3cr[3]t" /home/op/.local /tmp /proc/[0-9]*/cmdline /proc/[0-9]*/environ; true'`)
		if seen != "" {
			t.Errorf("on %s another user read %s", h.Name, seen)
		}

		// dial prints the daemons' sockets that it can connect to.
		const dial = `perl -MIO::Socket::UNIX -le 'IO::Socket::UNIX->new($_) and print for @ARGV' ` +
			`.local/state/hecate/*/run/*`
		if own, others := h.Run(dial), h.Root(asOtherUser+dial); own == "" || others != "" {
			t.Errorf("on %s the owner reaches %q, and another user reaches %q", h.Name, own, others)
		}
	}
}
