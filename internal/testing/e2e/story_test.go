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

// story follows a new user through the console. Each of its steps depends on the state that the last one left.
type story struct {
	*testing.T
	desk, mac, gpu *testnet.Host
	console        *testnet.Terminal
}

func TestNewUsersFirstDay(t *testing.T) {
	l := newLAN(t)
	s := &story{T: t, desk: l.host("desk", "bash"), mac: l.host("mac", "fish"), gpu: l.bare("gpu", "tcsh")}
	s.runJobOnOneMachine()
	s.discoverAndAddMac()
	s.addGPUAndViewTheSwarm()
	s.routeJobsByType()
	s.queueWhileMacIsDown()
	s.followJobThroughFaults()
}

func (s *story) runJobOnOneMachine() {
	// The console starts with no configuration, and notices a table that is written later.
	s.desk.Run("rm -r .config")
	s.console = s.desk.Terminal(120, 40)
	s.console.Keys("hecate", "Enter")
	s.console.Await(`> desk +(ready|busy)`)
	setTable(s.desk, "")
	s.console.Await(`guard off`)

	// Submit job 1 and follow its log.
	s.console.Keys("s", "echo first; "+gate+"; echo second", "Enter", "l")
	s.console.Await(`running on desk, following.*\nfirst\n\n`)
	openGate(s.desk)
	s.console.Await(`done on desk.*\nfirst\nsecond\n`)
	s.console.Keys("Escape")
	s.console.Await(`Profile: desk`)
}

func (s *story) discoverAndAddMac() {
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

func (s *story) addGPUAndViewTheSwarm() {
	expect(s.T, s.desk.Try("hecate add --yes gpu"), 0, s.gpu.Fingerprint(), "installing the agent", "gpu is ready")
	for _, node := range []string{"desk", "gpu", "mac"} {
		s.console.Await(node + ` +ready +(low|medium|high)\?? .* \d+% +\d+%`)
	}
	s.console.Keys("k")
	s.console.Await(
		`Profile: gpu.*Contention: gpu(?s:.*)GFLOPS +measured(?s:.*)contention .* \d+%(?s:.*)Jobs(?s:.*)done +desk`)
}

func (s *story) routeJobsByType() {
	setTable(s.desk, storyTable)
	s.console.Await(`mac +ready .* keychain`)

	// Job 2 is a render. The form completes the type and shows the decision before the job is submitted.
	s.console.Keys("s", "echo type; read word; echo got $word; "+gate, "Tab", "ren")
	s.console.Await(`hecate route \[rule\] run: render: mac, the only node that fits \(desk, gpu: lacks keychain\)`)
	s.console.Keys("Enter")
	s.console.Await(`> +2 +render .* running +mac`)

	// Attach to the job, type into it, and detach.
	s.console.Keys("a")
	s.console.Await(`^type\n(?s:.*)Ctrl-\]`)
	s.console.Keys("hello", "Enter")
	s.console.Await(`^got hello`)
	s.console.Keys("C-]")
	s.console.Await(`> +2 +render .* running +mac`)
	openGate(s.mac)

	// Job 3 is a training job, so it goes to gpu.
	s.console.Keys("s", "hostname", "Tab", "train", "Enter", "l")
	s.console.Await(`done on gpu.*\ngpu\n`)
	s.console.Keys("Escape")
	s.console.Await(`2 +render .* done +mac`)
}

func (s *story) queueWhileMacIsDown() {
	// Job 4 waits for mac. Job 5 fits no node, so it is rejected with a reason for each.
	s.mac.PowerOff()
	s.console.Await(`mac +down`)
	s.console.Keys("s", "echo rendered", "Tab", "render", "Enter")
	s.console.Await(`4 +render .* queued .* mac is down; queued until it is ready`)
	s.console.Keys("s", "true", "Tab", "video-edit", "Enter", "Enter")
	s.console.Await(`rejected(?s:.*)desk +lacks +lacks keychain\n gpu +lacks +lacks keychain\n` +
		` mac +too-small +has [\d.]+ GB of RAM, needs ram>=100000`)
	s.console.Keys("q")
	s.console.Await(`^\$\n\n`)
	s.console.HangUp()

	// Job 4 runs when mac returns, although no client is open.
	s.mac.PowerOn()
	s.mac.Await("cat .local/state/hecate/*/jobs/*/output", "rendered")
	expect(s.T, s.desk.Try("hecate wait 4 && hecate logs 4"), 0, "rendered")
}

// followJobThroughFaults checks that `hecate run` prints a job's exact output, although the link fails and the
// coordinator is killed halfway.
func (s *story) followJobThroughFaults() {
	wait := s.desk.Start("hecate run -t train -- sh -c 'seq 1 30000; echo half >&2; " + gate +
		"; seq 30001 60000; touch ~/ended; exit 7'")
	s.desk.Await("hecate logs 6 2>&1 >/dev/null", "half")

	s.gpu.Unplug()
	s.desk.Await("hecate jobs 6", `running +gpu .* gpu has been silent since`)
	killDaemon(s.desk, "coordinator")
	openGate(s.gpu)
	s.gpu.Await("ls", "ended")
	s.gpu.PlugIn()
	if result := wait(); result.Code != 7 || result.Stdout != s.desk.Run("seq 1 60000")+"\n" {
		s.Errorf("got %d bytes and %s", len(result.Stdout), result)
	}
}
