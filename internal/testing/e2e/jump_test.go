//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
)

// sesameShadow is a line of /etc/shadow, without the name, for the password "sesame".
const sesameShadow = "$5$hecate$USqvLHvClHPs1znz.cAcP8.qvcQQD9Da/E7mEuaXPZ9:20000::::::"

// trustHostKeys adds the keys of hosts, separated by spaces, to the user's known_hosts.
func trustHostKeys(desk *testnet.Host, hosts string) {
	desk.Run("ssh-keyscan " + hosts + " >>.ssh/known_hosts")
}

// Failed passwords can lock an account, so hecate must send none until the user types one.
func TestJumpHostIsNeverSentAWrongPassword(t *testing.T) {
	for name, config := range map[string]string{
		"ProxyJump":    "Host peer\nProxyJump jump\n",
		"a chain":      "Host peer\nProxyJump op@jump:22,desk\n",
		"ProxyCommand": "Host peer\nProxyCommand ssh -W %h:%p jump\n",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLAN(t)
			desk, jump, _ := l.host("desk", "bash"), l.bare("jump", "bash"), l.bare("peer", "bash")
			jump.ConfigureSSH("PubkeyAuthentication no\nPasswordAuthentication yes", sesameShadow)
			desk.Write(".ssh/config", config)
			trustHostKeys(desk, "jump desk")
			expect(t, desk.Try("hecate add --yes peer"), 1, "op@jump", "hecate login peer")

			terminal := desk.Terminal(120, 30)
			terminal.Keys("hecate login peer", "Enter")
			terminal.Await("op@jump's password")
			if options := desk.Run("pgrep -a -x ssh"); strings.Contains(options, "ConnectTimeout") {
				t.Errorf("the interactive login has a timeout:\n%s", options)
			}
			terminal.Keys("sesame", "Enter")
			terminal.Await("continue connecting")
			terminal.Keys("yes", "Enter")
			terminal.Await("peer is ready")
			if log := jump.SSHLog(); strings.Contains(log, "Failed password") {
				t.Errorf("the jump host logged:\n%s", log)
			}
		})
	}
}

func TestSSHFailureNamesTheRightHop(t *testing.T) {
	l := newLAN(t)
	desk, jump, _ := l.host("desk", "fish"), l.bare("jump", "bash"), l.bare("peer", "bash")
	// "peer" is behind two jump hosts, and "piped" behind a ProxyCommand. "lost" and "round" can never work.
	desk.Write(".ssh/config",
		"Host peer\nProxyJump desk\nConnectTimeout 33\n"+
			"Host desk\nProxyJump jump\n"+
			"Host piped\nHostName peer\nProxyCommand ssh -W %h:%p jump\n"+
			"Host lost\nProxyJump jump:2222\n"+
			"Host round\nProxyJump about\nHost about\nProxyJump round\n")

	const unknown, cure = "the host key of its jump host jump is not known yet", "run `ssh jump` once"
	expect(t, desk.Try("hecate add --yes peer"), 1, unknown, cure)
	expect(t, desk.Try("hecate add --yes piped"), 1, unknown, cure)
	expect(t, desk.Try("hecate add --yes lost"), 1,
		"at its jump host jump, ssh said: connect to host jump port 2222: Connection refused")
	expect(t, desk.Try("hecate add --yes round"), 1, "form a loop")

	trustHostKeys(desk, "jump desk")
	expect(t, desk.Try("hecate add --yes --name closed peer:2222"), 1,
		"from its jump host desk: connect failed: Connection refused")
	expect(t, desk.Try("hecate add --yes peer && hecate run --node peer hostname && pgrep -a -x ssh"), 0,
		"peer is ready", "ConnectTimeout=33")

	jump.PowerOff()
	jump.NewHostKey()
	jump.PowerOn()
	desk.Await("hecate nodes", "peer +down .* at its jump host jump, its host key has changed")
}

func TestAccountThatPAMRefusesIsNotDialledAgain(t *testing.T) {
	l := newLAN(t)
	desk, expired, barred := l.host("desk", "bash"), l.bare("expired", "bash"), l.bare("barred", "bash")
	expired.ConfigureSSH("UsePAM yes", "*:20000:::::1:")
	barred.ConfigureSSH("UsePAM yes", sesameShadow)
	barred.Root(`printf 'account required pam_deny.so\n' >/run/pam && mount --bind /run/pam /etc/pam.d/sshd`)

	expect(t, desk.Try("hecate add --yes expired"), 1,
		"your account there has expired", "`hecate login expired` dials it again")
	expect(t, desk.Try("hecate add --yes barred"), 1, "the server hung up during the login")

	desk.Run("hecate run --node desk sleep 3") // longer than the first pauses between dials
	for host, want := range map[*testnet.Host]int{expired: 1, barred: 2} {
		if log := host.SSHLog(); strings.Count(log, "by PAM account configuration") != want {
			t.Errorf("%s should have refused %d logins:\n%s", host.Name, want, log)
		}
	}
	desk.Await("hecate triage", "refuses your account")
}
