//go:build linux

package e2e

import (
	"regexp"
	"testing"

	"hecate/internal/testing/testnet"
)

const storyTable = `
[node.mac]
tags = ["keychain"]
[node.gpu]
tags = ["big"]
[job.render]
needs = ["keychain"]
executor = "tmux"
[job.train]
needs = ["big"]
[job.video-edit]
needs = ["keychain", "ram>=100000"]
`

// story is a new user's first day, through the console. Each chapter builds on the last.
type story struct {
	*testing.T
	desk, mac, gpu *testnet.Host
	console        *testnet.Terminal
}

func TestANewUsersFirstDay(t *testing.T) {
	l := newLAN(t)
	s := &story{T: t, desk: l.host("desk", "bash"), mac: l.host("mac", "fish"), gpu: l.bare("gpu", "tcsh")}
	s.runsAJobAlone()
	s.findsAndAddsMac()
	s.addsGPUAndSeesTheSwarm()
	s.routesByTheTable()
	s.waitsForMac()
	s.survivesACutAndAKill()
}

func (s *story) runsAJobAlone() {
	s.desk.Run("rm -r .config")
	s.console = s.desk.Terminal(120, 40)
	s.console.Keys("hecate", "Enter")
	s.console.Await(`> desk +(ready|busy)`)
	setTable(s.desk, "")
	s.console.Await(`guard off`)
	s.console.Keys("s", "echo first; "+gate+"; echo second", "Enter", "l")
	s.console.Await(`running on desk, following.*\nfirst\n\n`)
	open(s.desk)
	s.console.Await(`done on desk.*\nfirst\nsecond\n`)
	s.console.Keys("Escape")
	s.console.Await(`Profile: desk`)
}

func (s *story) findsAndAddsMac() {
	s.mac.Run("hecate agent --detach")
	s.console.Await(`mac +seen`)
	if log := s.mac.SSHLog(); regexp.MustCompile("Accepted|Connection").MatchString(log) {
		s.Errorf("mac was dialled before it was added:\n%s", log)
	}
	s.console.Keys("Tab", "j", "a")
	s.console.Await(`Add mac\? \[y/N\](?s:.*)` + regexp.QuoteMeta(s.mac.Fingerprint()))
	s.console.Keys("y")
	s.console.Await(`> mac +ready`)
}

func (s *story) addsGPUAndSeesTheSwarm() {
	expect(s.T, s.desk.Try("hecate add --yes gpu"), 0, s.gpu.Fingerprint(), "installing the agent", "gpu is ready")
	for _, node := range []string{"desk", "gpu", "mac"} {
		s.console.Await(node + ` +ready +(low|medium|high) .* \d+% +\d+%`)
	}
	s.console.Keys("k")
	s.console.Await(`Profile: gpu.*Contention: gpu(?s:.*)GFLOPS +measured(?s:.*)contention .* \d+%(?s:.*)Jobs(?s:.*)done +desk`)
}

func (s *story) routesByTheTable() {
	setTable(s.desk, storyTable)
	s.console.Await(`mac +ready .* keychain`)
	s.console.Keys("s", "echo type; read word; echo got $word; "+gate, "Tab", "ren")
	s.console.Await(`hecate route \[rule\] run: render: mac, the only node that fits \(desk, gpu: lacks keychain\)`)
	s.console.Keys("Enter")
	s.console.Await(`> +2 +render .* running +mac`)
	s.console.Keys("a")
	s.console.Await(`^type\n(?s:.*)Ctrl-\]`)
	s.console.Keys("hello", "Enter")
	s.console.Await(`^got hello`)
	s.console.Keys("C-]")
	s.console.Await(`> +2 +render .* running +mac`)
	open(s.mac)
	s.console.Keys("s", "hostname", "Tab", "train", "Enter", "l")
	s.console.Await(`done on gpu.*\ngpu\n`)
	s.console.Keys("Escape")
	s.console.Await(`2 +render .* done +mac`)
}

func (s *story) waitsForMac() {
	s.mac.PowerOff()
	s.console.Await(`mac +down`)
	s.console.Keys("s", "echo rendered", "Tab", "render", "Enter")
	s.console.Await(`4 +render .* queued .* mac is down; queued until it is ready`)
	s.console.Keys("s", "true", "Tab", "video-edit", "Enter", "Enter")
	s.console.Await(`rejected(?s:.*)desk +lacks +lacks keychain\n gpu +lacks +lacks keychain\n mac +too-small +has [\d.]+ GB of RAM, needs ram>=100000`)
	s.console.Keys("q")
	s.console.Await(`^\$\n\n`)
	s.console.HangUp()

	s.mac.PowerOn()
	s.mac.Await("cat .local/state/hecate/*/jobs/*/output", "rendered") // with no client to help
	expect(s.T, s.desk.Try("hecate wait 4 && hecate logs 4"), 0, "rendered")
}

func (s *story) survivesACutAndAKill() {
	wait := s.desk.Start("hecate run -t train -- sh -c 'seq 1 30000; echo half >&2; " + gate + "; seq 30001 60000; touch ~/ended; exit 7'")
	s.desk.Await("hecate logs 6 2>&1 >/dev/null", "half")
	s.gpu.Cut()
	s.desk.Await("hecate jobs 6", `running +gpu .* gpu has been silent since`)
	kill(s.desk, "coordinator")
	open(s.gpu)
	s.gpu.Await("ls", "ended")
	s.gpu.Mend()
	if result := wait(); result.Code != 7 || result.Stdout != s.desk.Run("seq 1 60000")+"\n" {
		s.Errorf("got %d bytes and %s", len(result.Stdout), result)
	}
}
