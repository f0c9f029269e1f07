//go:build vm && linux

package vmtest

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
)

// user runs commands in an account. They are children of root's login, so logind sees no session for the account.
type user struct {
	*machine
	name string
}

func (m *machine) root() user { return user{m, "root"} }

// in returns the same account, for use in a subtest.
func (u user) in(t *testing.T) user { return user{&machine{t: t, ssh: u.ssh}, u.name} }

// user creates an account with bash. All such accounts share one SSH key, so each can log in to the others.
func (m *machine) user(name string) user {
	m.t.Helper()
	m.root().run(fmt.Sprintf(`[ -e /etc/skel/.ssh ] || { mkdir -m 700 /etc/skel/.ssh && cd /etc/skel/.ssh &&
		ssh-keygen -q -t ed25519 -N '' -f id_ed25519 && cp id_ed25519.pub authorized_keys &&
		echo "* $(cat /etc/ssh/ssh_host_ed25519_key.pub)" >known_hosts; }; useradd -m -s /bin/bash -p '*' %s`, name))
	return user{m, name}
}

// desk creates an account that submits jobs and runs none itself. Its table has one node, "n", which logs in to the
// account node. settings are added to that node's section.
func (m *machine) desk(node user, settings string) user {
	m.t.Helper()
	desk := m.user(node.name + "-desk")
	desk.write(".config/hecate/routing.toml",
		"[guard]\nenabled = false\n[node.vm]\nslots = 0\n[node.n]\nssh = \""+node.name+"@localhost\"\n"+settings)
	return desk
}

// try runs a line of sh in the account's home directory.
func (u user) try(line string) testnet.Result {
	if u.name != "root" {
		setpriv := fmt.Sprintf("setpriv --reuid=%[1]s --regid=%[1]s --init-groups --reset-env", u.name)
		line = setpriv + " env HECATE_DISCOVERY=off sh -c " + text.Quote("cd; "+line)
	}
	return u.execute(line, nil)
}

// run runs a line that must succeed, and returns its trimmed stdout.
func (u user) run(line string) string {
	u.t.Helper()
	result := u.try(line)
	if result.Code != 0 {
		u.t.Fatalf("as %s: %s\n%s", u.name, line, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// login runs a line in a session of its own, through sshd and PAM, and logs out.
func (u user) login(line string) string {
	u.t.Helper()
	return u.run("ssh localhost " + text.Quote(line))
}

func (u user) write(file, content string) {
	u.t.Helper()
	u.run(fmt.Sprintf("mkdir -p %s && printf %%s %s >%s", filepath.Dir(file), text.Quote(content), file))
}

// await runs a line until its output matches a regular expression, and returns the output.
func (u user) await(line, pattern string) string {
	u.t.Helper()
	wanted := regexp.MustCompile("(?m)" + pattern)
	for begin := time.Now(); ; time.Sleep(time.Second) {
		result := u.try(line)
		if wanted.MatchString(result.Stdout) {
			return result.Stdout
		}
		if time.Since(begin) > waitLimit {
			u.t.Fatalf("gave up waiting for /%s/ from `%s` as %s; last saw: %s", pattern, line, u.name, result)
		}
	}
}

// expect checks a line's exit code, and that its output matches each regular expression.
func (u user) expect(line string, code int, patterns ...string) {
	u.t.Helper()
	result := u.try(line)
	if result.Code != code {
		u.t.Errorf("%s\nwant exit %d, got %s", line, code, result)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(result.Stdout + result.Stderr) {
			u.t.Errorf("%s\nwant /%s/, got %s", line, pattern, result)
		}
	}
}

// blockingJob is a quoted command that prints "begun", and then runs until the file ~/go exists.
const blockingJob = `'echo begun; until [ -e ~/go ]; do sleep 1; done; echo ended'`

// python returns the end of a submit command that runs a Python program.
func python(program string) string { return " -- python3 -c " + text.Quote(program) }

// jobResult is the part of `hecate show --json` that these tests read.
type jobResult struct {
	State, Reason string
	Work          float64 `json:"work_s"`
	Usage         struct {
		Peak   int64  `json:"peak_rss_bytes"`
		Method string `json:"memory_method"`
	}
}

// submitAndWait passes args to `hecate submit`, and returns how the job ended.
func (u user) submitAndWait(args string) jobResult {
	u.t.Helper()
	return u.waitFor(u.run("hecate submit " + args))
}

func (u user) waitFor(id string) (job jobResult) {
	u.t.Helper()
	u.try("hecate wait " + id)
	if err := json.Unmarshal([]byte(u.run("hecate show --json "+id)), &job); err != nil {
		u.t.Fatal(err)
	}
	return job
}
