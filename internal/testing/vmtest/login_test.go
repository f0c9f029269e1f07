//go:build vm && linux

package vmtest

import (
	"fmt"
	"strings"
	"testing"
)

// gated is a job that runs until its user's home has a file named go.
const gated = `'echo begun; until [ -e ~/go ]; do sleep 1; done; echo ended'`

// logout ends the desk's connection, and returns once logind has done what it does about that.
func logout(desk, node user) {
	desk.run("hecate stop")
	root := desk.root()
	root.await("loginctl show-user -p State "+node.name+" 2>&1", "closing|lingering|not logged in")
	root.await("systemctl list-jobs", "No jobs")
}

// outlastsLogout reports whether a job, submitted with these flags, is still running after its user has logged out.
func outlastsLogout(desk, node user, flags string) bool {
	node.run("rm -f go")
	id := desk.run("hecate submit --node n " + flags + " " + gated)
	desk.await("hecate logs "+id, "begun")
	logout(desk, node)
	node.run("touch go")
	return desk.try("hecate wait "+id).Code == 0
}

func TestLogout(t *testing.T) {
	m := boot(t)
	const warning = `logind-kills`
	for i, c := range []struct {
		name                             string
		kills, lingers, service, noScope bool
		safe                             bool
	}{
		{name: "by default", safe: true},
		{name: "with linger", lingers: true, safe: true},
		{name: "as a service without linger", service: true},
		{name: "with KillUserProcesses", kills: true},
		{name: "with KillUserProcesses and linger", kills: true, lingers: true, safe: true},
		{name: "with KillUserProcesses and linger but no cgroup", kills: true, lingers: true, noScope: true},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := m.root().in(t).machine
			node, root := m.user(fmt.Sprint("ann", i)), m.root()
			desk := m.desk(node, "")
			root.write("/etc/systemd/logind.conf.d/test.conf",
				fmt.Sprintf("[Login]\nUserStopDelaySec=0\nKillUserProcesses=%t\nKillExcludeUsers=root %s\n", c.kills, desk.name))
			if c.noScope {
				root.write("/etc/systemd/system/user-"+node.run("id -u")+".slice.d/test.conf", "[Slice]\nDisableControllers=memory\n")
			}
			root.run("systemctl daemon-reload && systemctl restart systemd-logind")
			if c.service {
				node.login("hecate agent --install")
			}
			desk.await("hecate nodes", `^n +ready`)
			if c.lingers {
				root.run("loginctl enable-linger " + node.name)
			} else {
				root.run("loginctl disable-linger " + node.name)
			}
			if !c.safe {
				desk.await("hecate triage n", warning)
				if outlastsLogout(desk, node, "") {
					t.Error("hecate warned, but the job outlasted the logout")
				}
				if c.service { // the next login has started it again
					desk.await("hecate triage n", warning)
				}
				finding := desk.await("hecate triage n --json", warning)
				_, cure, _ := strings.Cut(finding[strings.Index(finding, warning):], `"command": "`)
				cure, _, _ = strings.Cut(cure, `",`)
				desk.run(cure)
			}
			desk.await("hecate triage n --json | grep -c "+warning, "^0$")
			for _, executor := range []string{"ssh", "tmux"} {
				if !outlastsLogout(desk, node, "--executor "+executor) {
					t.Errorf("hecate did not warn, but a job under %s was killed: %s", executor, desk.try("hecate jobs"))
				}
			}
			desk.run("hecate stop")
		})
	}
}

func TestTheServiceOutlastsRestartsAndStartsAtBoot(t *testing.T) {
	m := boot(t)
	ann := m.user("ann")
	ann.write(".config/hecate/routing.toml", "[guard]\nenabled = false\n")
	if said := ann.login("hecate agent --install 2>&1"); !strings.Contains(said, "now lingers") {
		t.Errorf("it said %q", said)
	}
	ann.login("hecate submit " + gated)
	ann.await("hecate logs 1", "begun")
	ann.login("hecate agent --install && systemctl --user restart hecate") // as an upgrade does
	ann.run("touch go")
	ann.expect("hecate wait 1 && hecate logs 1", 0, "ended")

	ann.run("rm go")
	ann.login("hecate submit " + gated + " && hecate submit --after-any 2 touch /home/ann/after")
	ann.await("hecate logs 2", "begun")
	m.reboot()
	ann.await("ls", "^after$")                                         // with no login, and no command
	ann.expect("hecate jobs 2", 0, "failed .* killed by SIGTERM|lost") // as systemd reaches the job or its keeper first

	ann.login("hecate agent --uninstall")
	m.reboot()
	m.root().expect("systemctl is-active user@$(id -u ann) && ! pgrep -u ann hecate", 0)
}

func TestAJumpHostThatWantsAPasswordLocksNoAccount(t *testing.T) {
	m := boot(t)
	node, gate, root := m.user("ann"), m.user("gate"), m.root()
	gate.run("rm .ssh/authorized_keys")
	root.run(`echo gate:secret | chpasswd && printf '%s\n' 'auth required pam_faillock.so preauth' 'auth sufficient pam_unix.so' \
		'auth [default=die] pam_faillock.so authfail' >/etc/pam.d/common-auth`)
	root.write("/etc/ssh/sshd_config.d/test.conf", "KbdInteractiveAuthentication yes\n")
	root.run("systemctl restart ssh")
	desk := m.desk(node, "")
	desk.write(".ssh/config", "Host localhost\n\tProxyJump gate@127.0.0.1\n")
	desk.expect("hecate add --yes n", 1, "hecate login")
	desk.await("hecate nodes", "needs login")
	const failures = "faillock --user gate | grep -c RHOST"
	root.expect(failures, 1, "^0$")
	desk.try("ssh -o BatchMode=yes localhost true </dev/null") // which shows that the count can rise
	root.expect(failures, 0)
}
