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

// impersonate takes the place of a host's agent. serve is given each connection that comes over ssh.
func impersonate(t *testing.T, desk, peer *testnet.Host, serve func(net.Conn)) {
	desk.Run("hecate stop")
	kill(peer, "agent")
	sockets, _ := filepath.Glob(peer.Path(".local/state/hecate/*/run"))
	dir, err := os.Open(sockets[0])
	if err != nil {
		t.Fatal(err)
	}
	socket := fmt.Sprintf("/proc/self/fd/%d/agent", dir.Fd()) // its own path is too long
	_ = os.Remove(socket)
	listener, err := net.Listen("unix", socket)
	if err != nil || os.Chmod(socket, 0o666) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = listener.Close(), dir.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go serve(conn)
		}
	}()
}

const escapes = "\x1b]52;c;b3duZWQ=\a\x1b[2J\u009b2J"

type control = wire.Stream[agentapi.Order, agentapi.Report]

// liar passes for an agent, with escape sequences wherever it has words. misbehave is called once it is ready.
func liar(misbehave func(control)) *wire.Server {
	var s wire.Server
	agentapi.Identify.Answer(&s, func(context.Context, wire.None) (string, error) { return "liar" + escapes, nil })
	agentapi.Control.Serve(&s, func(_ context.Context, _ agentapi.Order, stream control) error {
		facts := &agentapi.Facts{Version: escapes, Warning: escapes, Executors: []route.Executor{route.SSH}, Profile: &profile.Profile{GPUName: escapes}}
		facts.Host = profile.Host{OS: escapes, Cores: 2, Tags: []string{escapes}}
		_ = stream.Send(agentapi.Report{Welcome: &agentapi.Welcome{}})
		_ = stream.Send(agentapi.Report{Facts: facts, Load: &agentapi.Load{Sample: profile.Sample{Memory: new(0.1), MemoryAvailable: 1 << 40}}})
		misbehave(stream)
		return nil
	})
	return &s
}

func TestAHostilePeerWritesAndDrawsNothing(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	s := liar(func(stream control) {
		for order := range stream.More {
			for _, offer := range order.Offers {
				result := &exec.Result{Ending: exec.Exited, Code: 1, Note: escapes, Signal: escapes}
				_ = stream.Send(agentapi.Report{Statuses: []agentapi.Status{{Key: offer.Key, Phase: job.Finished, Elapsed: 1, Wrote: true, Result: result, LogSize: 1}}})
			}
		}
	})
	agentapi.Log.Answer(s, func(context.Context, agentapi.LogRequest) ([]joblog.Chunk, error) {
		return []joblog.Chunk{{Data: []byte(escapes)}}, nil
	})
	agentapi.Results.Answer(s, func(context.Context, agentapi.ResultsRequest) (files []workspace.File, _ error) {
		for path, link := range map[string]string{
			"../escaped": "", "/home/op/escaped": "", "a/../../escaped": "", ".git/hooks/escaped": "", "up/escaped": "", "git/hooks/escaped": "",
			"up": "..", "home": "/home/op", "git": ".git", "fine" + escapes: "",
		} {
			files = append(files, workspace.File{Path: path, Link: link, Stamp: blob.Stamp{Size: 1, Mode: 0o755}})
		}
		return files, nil
	})
	agentapi.Fetch.Answer(s, func(context.Context, agentapi.FetchRequest) ([]byte, error) { return []byte("x"), nil })
	impersonate(t, desk, peer, func(conn net.Conn) { s.ServeConn(t.Context(), conn) })

	desk.Write("everything", "#!/bin/sh\ncd work; hecate run --out '**' true; hecate get 1\n"+
		"for what in nodes 'nodes --json' jobs 'show 1' 'show 1 --json' 'why 1' 'logs 1' triage tiers metrics; do hecate $what; done; true\n")
	onTerminal := desk.Run("git init -q work; script -qec ./everything /dev/null")
	if strings.ContainsAny(strings.ReplaceAll(onTerminal, "\r\x1b[2K", ""), "\x1b\a\u009b") || !strings.Contains(onTerminal, "hecate writes nothing there") {
		t.Errorf("the terminal was sent %q", onTerminal)
	}
	if got := desk.Run(`find . -name escaped ! -path './work/up/*' ! -path './work/git/*'; find work -type l -lname '[./]*' ! -lname .git; ls work | grep -c ^fine`); got != "1" {
		t.Errorf("got %q", got)
	}
}

func TestAHostilePeersFramesAndFloodsHarmNothing(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	setTable(desk, "")
	frame := func(header ...byte) []byte { return append(header, make([]byte, 12-len(header))...) }
	flood := func(report agentapi.Report) func(net.Conn, control) {
		return func(_ net.Conn, stream control) {
			for stream.Send(report) == nil { //nolint:revive // until it is cut off
			}
		}
	}
	raw := func(data []byte) func(net.Conn, control) {
		return func(conn net.Conn, stream control) {
			_, _ = conn.Write(data)
			for range stream.More { //nolint:revive // until it is cut off
			}
		}
	}
	var attack atomic.Pointer[func(net.Conn, control)]
	cutOff := make(chan struct{})
	impersonate(t, desk, peer, func(conn net.Conn) {
		liar(func(stream control) {
			if now := attack.Swap(nil); now != nil {
				(*now)(conn, stream)
				cutOff <- struct{}{}
			}
		}).ServeConn(t.Context(), conn)
	})
	started := "pgrep -f '[s]erve coordinator'"
	desk.Run("hecate jobs")
	coordinator := desk.Run(started)
	for name, one := range map[string]func(net.Conn, control){
		"noise":               raw(bytes.Repeat([]byte("\xff noise"), 1000)),
		"an oversized frame":  raw(append(frame(0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 4), 0xff, 0xff, 0xff, 0xff)),
		"a garbled frame":     raw(append(frame(0, 0, 0, 0, 0, 0, 0, 3, 0, 0, 0, 5), 0, 0, 0, 1, 0xff)),
		"pings":               raw(bytes.Repeat(frame(0, 2, 0, 1), 100000)),
		"a stream of its own": raw(frame(0, 1, 0, 1, 0, 0, 0, 2)),
		"huge facts":          flood(agentapi.Report{Facts: &agentapi.Facts{Warning: strings.Repeat("x", 8<<20)}}),
		"a million values":    flood(agentapi.Report{Others: new(make([]agentapi.Hold, 300000))}),
		"a billion cores":     flood(agentapi.Report{Facts: &agentapi.Facts{Host: profile.Host{Cores: 1e9}, Profile: &profile.Profile{}}}),
		"unknown results":     flood(agentapi.Report{Statuses: slices.Repeat([]agentapi.Status{{Phase: job.Finished}}, 5000)}),
	} {
		attack.Store(&one)
		desk.Try("hecate add peer") // which dials at once
		expect(t, desk.Try("hecate run --node desk echo "+text.Quote(name)), 0, name)
		<-cutOff
	}
	if now := desk.Run(started); now != coordinator {
		t.Errorf("the coordinator was %s, and is %s", coordinator, now)
	}
}

// A stranger on the LAN answers every question with noise, bad names, and a claim to be the peer.
const hostileResponder = `#!/usr/bin/perl
use IO::Socket::INET; use Socket qw(IPPROTO_IP IP_ADD_MEMBERSHIP pack_ip_mreq inet_aton);
my $s = IO::Socket::INET->new(Proto => 'udp', LocalPort => 5353, ReuseAddr => 1) or die;
$s->setsockopt(IPPROTO_IP, IP_ADD_MEMBERSHIP, pack_ip_mreq(inet_aton('224.0.0.251'), inet_aton($ARGV[0]))) or die;
my @packets = map { local $/; open my $f, '<', $_; <$f> } sort glob 'packets/*';
while ($s->recv(my $question, 9000)) { $s->send($_) for @packets }
`

func TestAHostileAnswerOnTheLANHarmsNothing(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.pair("")
	stranger := l.bare("stranger", "bash")
	answer := func(file, name, id, user string) {
		instance := file + "._hecate._tcp.local."
		packet, err := (&dns.Msg{MsgHdr: dns.MsgHdr{Response: true}, Answer: []dns.RR{
			&dns.PTR{Hdr: dns.RR_Header{Name: "_hecate._tcp.local.", Rrtype: dns.TypePTR, Class: dns.ClassINET, Ttl: 120}, Ptr: instance},
			&dns.TXT{Hdr: dns.RR_Header{Name: instance, Rrtype: dns.TypeTXT, Class: dns.ClassINET}, Txt: []string{"name=" + name, "id=" + id, "user=" + user}},
		}}).Pack()
		if err != nil {
			t.Fatal(err)
		}
		stranger.Write("packets/"+file, string(packet))
		stranger.Write("packets/"+file+"-torn", string(packet[:len(packet)/2]))
	}
	answer("a", "peer", peer.Run("cat .local/state/hecate/*/node-id"), "op")
	answer("b", "-oProxyCommand=touch owned"+escapes, "evil", "-oProxyCommand=touch owned")
	for i := range 100 {
		answer(fmt.Sprint("flood", i), fmt.Sprint("flood", i), fmt.Sprint("flood", i), "op")
	}
	stranger.Write("respond", hostileResponder)
	stranger.Run("setsid -f ./respond " + stranger.Addr + " >/dev/null 2>&1")
	if nodes := desk.Await("hecate nodes", "oproxycommand.* seen"); strings.Count(nodes, " seen ") > 16 || strings.ContainsAny(nodes, "\x1b\a") {
		t.Errorf("got %q", nodes)
	}

	// With the peer away, its claim is followed up, and fails at the host key.
	peer.PowerOff()
	desk.Run("hecate submit --env SECRET=s3cr3t 'echo $SECRET'")
	testutil.Await(t, "a call on the stranger", func() (string, bool) { return stranger.SSHLog(), strings.Contains(stranger.SSHLog(), "Connection") })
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
	const other = "setpriv --reuid nobody --regid nogroup --clear-groups "
	for _, h := range []*testnet.Host{desk, peer} {
		h.Run("chmod 777 . .local .local/state .local/state/hecate") // whatever is above it
		if seen := h.Root(other + `sh -c 'grep -rsl "s3cr[3]t" /home/op/.local /tmp /proc/[0-9]*/cmdline /proc/[0-9]*/environ; true'`); seen != "" {
			t.Errorf("on %s they read %s", h.Name, seen)
		}
		const dial = `perl -MIO::Socket::UNIX -le 'IO::Socket::UNIX->new($_) and print for @ARGV' .local/state/hecate/*/run/*`
		if own, others := h.Run(dial), h.Root(other+dial); own == "" || others != "" {
			t.Errorf("on %s its owner reaches %q, and they reach %q", h.Name, own, others)
		}
	}
}
