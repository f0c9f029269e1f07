//go:build vm && linux

package vmtest

import (
	"fmt"
	"strings"
	"testing"
)

// logout ends the desk's connection to the node, and waits until logind has closed that session.
func logout(desk, node user) {
	desk.run("hecate stop")
	root := desk.root()
	root.await("loginctl show-user -p State "+node.name+" 2>&1", "closing|lingering|not logged in")
	root.await("systemctl list-jobs", "No jobs")
}

// survivesLogout reports whether a job, submitted with these flags, succeeds although its user logs out meanwhile.
func survivesLogout(desk, node user, flags string) bool {
	node.run("rm -f go")
	id := desk.run("hecate submit --node n " + flags + " " + blockingJob)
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
		// safe is set if jobs survive a logout. Otherwise hecate must warn, and suggest a fix that works.
		safe bool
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
			const logindConfig = "[Login]\nUserStopDelaySec=0\nKillUserProcesses=%t\nKillExcludeUsers=root %s\n"
			root.write("/etc/systemd/logind.conf.d/test.conf", fmt.Sprintf(logindConfig, c.kills, desk.name))
			if c.noScope {
				slice := "user-" + node.run("id -u") + ".slice"
				root.write("/etc/systemd/system/"+slice+".d/test.conf", "[Slice]\nDisableControllers=memory\n")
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
				if survivesLogout(desk, node, "") {
					t.Error("hecate warned, but the job survived the logout")
				}
				if c.service { // the next login has restarted the service
					desk.await("hecate triage n", warning)
				}
				finding := desk.await("hecate triage n --json", warning)
				_, finding, _ = strings.Cut(finding, warning)
				_, fix, _ := strings.Cut(finding, `"command": "`)
				fix, _, _ = strings.Cut(fix, `",`)
				desk.run(fix)
			}
			desk.await("hecate triage n --json | grep -c "+warning, "^0$")
			for _, executor := range []string{"ssh", "tmux"} {
				if !survivesLogout(desk, node, "--executor "+executor) {
					t.Errorf("hecate did not warn, but a job under %s was killed: %s", executor, desk.try("hecate jobs"))
				}
			}
			desk.run("hecate stop")
		})
	}
}

func TestTheServiceSurvivesRestartsAndStartsAtBoot(t *testing.T) {
	m := boot(t)
	ann := m.user("ann")
	ann.write(".config/hecate/routing.toml", "[guard]\nenabled = false\n")
	output := ann.login("hecate agent --install 2>&1")
	if !strings.Contains(output, "now lingers") {
		t.Errorf("--install printed %q", output)
	}
	ann.login("hecate submit " + blockingJob)
	ann.await("hecate logs 1", "begun")
	ann.login("hecate agent --install && systemctl --user restart hecate") // as an upgrade does
	ann.run("touch go")
	ann.expect("hecate wait 1 && hecate logs 1", 0, "ended")

	ann.run("rm go")
	ann.login("hecate submit " + blockingJob + " && hecate submit --after-any 2 touch /home/ann/after")
	ann.await("hecate logs 2", "begun")
	m.reboot()
	ann.await("ls", "^after$") // job 3 runs without a login or a hecate command
	// The outcome depends on whether systemd killed the job or its keeper first.
	ann.expect("hecate jobs 2", 0, "failed .* killed by SIGTERM|lost")

	ann.login("hecate agent --uninstall")
	m.reboot()
	m.root().expect("systemctl is-active user@$(id -u ann) && ! pgrep -u ann hecate", 0)
}

func TestAQueueOnAServerSurvivesALogoutAndAReboot(t *testing.T) {
	m := boot(t)
	server, laptop, root := m.user("ann"), m.user("laptop"), m.root()
	server.write(".config/hecate/routing.toml", "[guard]\nenabled = false\n")
	root.write("/etc/systemd/logind.conf.d/test.conf", "[Login]\nUserStopDelaySec=0\nKillUserProcesses=yes\n")
	root.run("systemctl restart systemd-logind")
	laptop.expect("hecate use --yes ann@localhost", 0, "survives a logout and a reboot")

	laptop.run("hecate stop --queue") // the next command must start it in the service again, not in its login
	laptop.run("hecate submit " + blockingJob + " && hecate submit --after 1 touch /home/ann/after-logout")
	laptop.await("hecate logs 1", "begun")
	logout(laptop, server)
	server.run("touch go")
	server.await("ls", "^after-logout$")

	server.run("rm go")
	laptop.run("hecate submit " + blockingJob + " && hecate submit --after-any 3 touch /home/ann/after-reboot")
	laptop.await("hecate logs 3", "begun")
	laptop.run("hecate stop")
	m.reboot()
	server.await("ls", "^after-reboot$")
}

func TestAJumpHostThatWantsAPasswordLocksNoAccount(t *testing.T) {
	m := boot(t)
	node, gate, root := m.user("ann"), m.user("gate"), m.root()
	gate.run("rm .ssh/authorized_keys")
	root.run(`echo gate:secret | chpasswd &&
		printf '%s\n' 'auth required pam_faillock.so preauth' 'auth sufficient pam_unix.so' \
		'auth [default=die] pam_faillock.so authfail' >/etc/pam.d/common-auth`)
	root.write("/etc/ssh/sshd_config.d/test.conf", "KbdInteractiveAuthentication yes\n")
	root.run("systemctl restart ssh")
	desk := m.desk(node, "")
	desk.write(".ssh/config", "Host localhost\n\tProxyJump gate@127.0.0.1\n")
	desk.expect("hecate add --yes n", 1, "hecate login")
	desk.await("hecate nodes", "needs login")
	const failures = "faillock --user gate | grep -c RHOST"
	root.expect(failures, 1, "^0$")
	desk.try("ssh -o BatchMode=yes localhost true </dev/null") // a control: plain ssh does add a failure
	root.expect(failures, 0)
}
