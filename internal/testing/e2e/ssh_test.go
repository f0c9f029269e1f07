//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"hecate/internal/render/text"
)

// Each shell prints noise when it starts, and adds ~/tools to PATH only in a login.
func TestEveryLoginShellGivesItsEnvironmentAndKeepsArguments(t *testing.T) {
	l := newLAN(t)
	desk := l.host("desk", "bash")
	for shell, files := range map[string]map[string]string{
		"bash": {".bashrc": "echo noise; echo more >&2", ".profile": "printf hello; PATH=$HOME/tools:$PATH"},
		"fish": {".config/fish/config.fish": "echo noise; status is-login; and set -x PATH $HOME/tools $PATH"},
		"tcsh": {".tcshrc": "echo noise\n", ".login": "setenv PATH $HOME/tools:$PATH\n"},
	} {
		peer := l.bare(shell, shell)
		for file, content := range files {
			peer.Write(file, content)
		}
		peer.Write("tools/show", "#!/bin/sh\nprintf '<%s>' \"$@\" \"$ODD\"\n")
		desk.Run("hecate add --yes " + shell)

		const odd = "a b;'\"$(id)`id` !! * \\ {x} \n\xff"
		got := desk.Run("hecate run --needs cmd:show --node " + shell +
			" --env ODD=" + text.Quote(odd) + " -- show '' " + text.Quote(odd))
		if want := "<><" + odd + "><" + odd + ">"; got != want {
			t.Errorf("%s: got %q, want %q", shell, got, want)
		}
	}
}

func TestHostKeyNeedsConfirmationAndMayNotChange(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	setTable(desk, "[node.box]\nssh = \"op@peer\"\n")
	desk.Await("hecate nodes", "box +down .* host key is not known yet; `hecate add box`")
	expect(t, desk.Try("hecate add box"), 1, peer.Fingerprint(), "--yes")
	if log := peer.SSHLog(); strings.Contains(log, "Accepted") {
		t.Errorf("it logged in before the key was accepted:\n%s", log)
	}

	expect(t, desk.Try("echo y | hecate add box"), 0, "box is ready")
	expect(t, desk.Try("hecate add --yes --name twin "+peer.Addr), 1, "the same machine as box")
	expect(t, desk.Try("hecate remove box"), 2, "routing.toml:3")

	// A changed key is refused even with --yes, until the user runs the command that the error suggests.
	peer.PowerOff()
	peer.NewHostKey()
	peer.PowerOn()
	desk.Await("hecate nodes", "box +down .* host key has changed")
	refusal := desk.Try("hecate add --yes box")
	expect(t, refusal, 1, "ssh-keygen -R peer")
	desk.Run(strings.Split(refusal.Stderr, "`")[1])
	expect(t, desk.Try("hecate add --yes box"), 0, peer.Fingerprint())

	// hecate keeps its own known_hosts.
	if files := desk.Run("ls .ssh"); files != "authorized_keys\nid_ed25519" {
		t.Errorf("~/.ssh now holds:\n%s", files)
	}
}

func TestFailedLoginReportsTheErrorOfSSH(t *testing.T) {
	l := newLAN(t)
	desk, _ := l.host("desk", "bash"), l.bare("peer", "bash")
	expect(t, desk.Try("hecate add --yes nowhere"), 1, "Could not resolve hostname nowhere", "check the name")
	expect(t, desk.Try("hecate add --yes peer:2222"), 1, "Connection refused", "start its SSH server")
	expect(t, desk.Try("hecate add --yes -- -oProxyCommand=id"), 2, "not an ssh alias")
	if nodes := desk.Run("hecate nodes"); strings.Count(nodes, "\n") != 1 {
		t.Errorf("something was stored:\n%s", nodes)
	}

	expect(t, desk.Try("hecate add --yes nobody@peer"), 1,
		"Permission denied", "ssh-copy-id nobody@peer", "hecate login peer")
	expect(t, desk.Try("hecate add --yes op@peer"), 0, "peer is ready")
}

func TestNodeThatNeedsAPassphraseIsNotDialledUntilLogin(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	desk.Run("ssh-keygen -q -p -N 'open sesame' -f .ssh/id_ed25519")
	expect(t, desk.Try("hecate add --yes peer"), 1, "Permission denied")
	desk.Run("hecate submit --node peer hostname")

	console := desk.Terminal(120, 30)
	console.Keys("hecate", "Enter")
	console.Await("peer +down .* needs login")
	desk.Run("hecate run --node desk sleep 2") // longer than the first pauses between dials
	const triesOfAdd = 2                       // one to check the host key, and the first dial
	if log := peer.SSHLog(); strings.Count(log, "authenticating user") > triesOfAdd {
		t.Errorf("it went on dialling:\n%s", log)
	}

	console.Keys("j", "L")
	console.Await("Enter passphrase")
	console.Keys("open sesame", "Enter")
	console.Await("peer +ready")
	expect(t, desk.Try("hecate wait 1 && hecate logs 1"), 0, "peer")

	// The login survives a crash of the coordinator, and ends with `hecate stop`.
	killDaemon(desk, "coordinator")
	expect(t, desk.Try("hecate run --node peer true"), 0)
	console.Keys("q")
	desk.Run("hecate stop")
	desk.Await("pgrep -c -x 'ssh|hecate'", "^0")
}

func TestKeyInAnSSHAgentGetsAWarningAndIsTakenFromEachLogin(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	desk.Run("mv .ssh/id_ed25519 key")

	// Each command runs in a login whose ssh-agent ends with it.
	const login = "ssh-agent sh -c 'ssh-add -q key && hecate %s; status=$?; kill $SSH_AGENT_PID; exit $status'"
	expect(t, desk.Try(fmt.Sprintf(login, "add --yes peer")), 0, "will not outlive this login")
	killDaemon(peer, "agent")
	desk.Await("hecate nodes", "peer +down .* needs login")
	expect(t, desk.Try(fmt.Sprintf(login, "run --node peer true")), 0)
}

func TestMissingAgentBuildIsExplained(t *testing.T) {
	l := newLAN(t)
	desk, peer := l.host("desk", "bash"), l.bare("peer", "bash")
	fakeUname(peer, "Darwin arm64")
	expect(t, desk.Try("hecate add --yes peer"), 1,
		"CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -o /home/op/.local/state/hecate/agents/hecate-darwin-arm64")
	expect(t, desk.Try("hecate route --node peer"), 69, "peer: fits, but has no executor yet")

	// The peer really runs Linux, so this machine's build can stand in for the missing one.
	desk.Run("mkdir .local/state/hecate/agents && " +
		"cp /usr/local/bin/hecate .local/state/hecate/agents/hecate-darwin-arm64")
	expect(t, desk.Try("hecate add --yes peer"), 0, "peer is ready")
}

// `go run` deletes its program when it exits.
func TestDaemonsOutliveTheProgramThatStartedThem(t *testing.T) {
	l := newLAN(t)
	desk, _ := l.host("desk", "bash"), l.bare("peer", "bash")
	desk.Run("mkdir /tmp/go-build && cp /usr/local/bin/hecate /tmp/go-build && " +
		"/tmp/go-build/hecate nodes && rm -r /tmp/go-build")
	expect(t, desk.Try("hecate run echo here && hecate add --yes peer"), 0, "here", "peer is ready")
}
