//go:build linux

package e2e

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
)

func TestConsoleAdaptsToItsTerminalAndRestoresIt(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate run --name 長い名前のジョブですとても長い true")
	term := desk.Terminal(80, 24)

	// Each case starts the console in another environment and ends it in another way: by a key, or by a signal.
	const showModes = `; stty -a | grep -o -e '-*icanon' -e ' -*echo '; echo back`
	for _, c := range []struct{ env, rule, quit string }{
		{"LANG=C", "- Jobs --", "q"},
		{"NO_COLOR=1", "─ Jobs ──", "C-c"},
		{"TERM=screen", "─ Jobs ──", "-TERM"},
		{"", "─ Jobs ──", "-QUIT"},
	} {
		term.Keys("clear; "+c.env+" hecate"+showModes, "Enter")
		term.Await(c.rule + `(?s:.*)長い名前.*done`)
		coloured := regexp.MustCompile(`\x1b\[(\d+;)*3[0-7]m`).MatchString(term.Styled())
		if coloured == (c.env == "NO_COLOR=1") {
			t.Errorf("with %s, colour is %t", c.env, coloured)
		}
		if strings.HasPrefix(c.quit, "-") {
			desk.Run("pkill " + c.quit + " -fx hecate")
		} else {
			term.Keys(c.quit)
		}
		term.Await(`\Aicanon\n echo\nback`)
	}

	// The console follows resizes, survives the coordinator's death, and exits when its terminal closes.
	term.Keys("hecate", "Enter")
	term.Await(`1/1 up`)
	term.Resize(150, 40)
	term.Await(`^(─|─ Jobs ){140,}`)
	term.Resize(60, 15)
	term.Await(`\A.*1/1 up.*\n(.*\n){13}.*quit\n\z`)
	killDaemon(desk, "coordinator")
	desk.Run("hecate submit --name afterwards true")
	term.Await(`afterwards +done`)
	term.HangUp()
	desk.Await("pgrep -cfx hecate", "^0")
}

func TestConsoleExitsOnHangUpWhenSIGHUPIsIgnored(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	term := desk.Terminal(80, 24)
	term.Keys("trap '' HUP; hecate", "Enter")
	term.Await(`1/1 up`)
	term.HangUp()
	desk.Await("pgrep -cfx hecate", "^0")
}

func TestConsoleFollowingALogDoesNotRestartTheCoordinator(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate submit 'echo before; " + gate + "; echo after'")
	term := desk.Terminal(100, 24)
	term.Keys("hecate --view jobs", "Enter")
	term.Await("l log")
	term.Keys("l")
	term.Await("^before")

	// Seconds after the first stop, a second finds nothing running. `hecate wait` then starts the coordinator again.
	desk.Run("hecate stop")
	term.Await("the coordinator was stopped.*what\\s+shows\\s+is\\s+[2-9]s")
	expect(t, desk.Try("touch go; hecate stop; hecate wait 1"), 0, "nothing was running")
	term.Await("^before\nafter")
}

func TestConsoleCopiesWithOSC52(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	term := desk.Terminal(100, 24)
	term.Keys("env -u TMUX script -qfc 'hecate --view triage' sent", "Enter") // records the output in ~/sent
	term.Await("y copy")
	term.Keys("y")

	const osc52 = `\x1b\]52;c;([^\a]+)\a`
	sent := regexp.MustCompile(osc52).FindStringSubmatch(desk.Await("cat sent", osc52))
	summary, err := base64.StdEncoding.DecodeString(sent[1])
	if err != nil || !strings.Contains(string(summary), "hecate") {
		t.Errorf("got %q, %v", summary, err)
	}
}

func TestConsoleEditsTheTableAndCleansANode(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("git init -q tree && cd tree && head -c 3000000 /dev/urandom >data && " +
		"hecate run true && rm ~/.config/hecate/routing.toml")

	// The "editor" appends two lines to the table.
	term := desk.Terminal(120, 30)
	term.Keys(`EDITOR="sed -i -e '\$a[node.desk]' -e '\$aslots = 7'" hecate`, "Enter")
	term.Await(`1/1 up`)
	term.Keys("E")
	term.Await(`desk .* 0/7`)

	term.Keys("C")
	term.Await(`Clean desk\?`)
	term.Keys("y")
	term.Await(`desk: freed [\d.]+ MB`)
}

func TestConsoleReachesTheWholeLogOfAPeer(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run(`hecate run --node peer 'seq 1000000; echo attempt $HECATE_ATTEMPT' >/dev/null`)
	term := desk.Terminal(80, 24)
	term.Keys("hecate --view jobs", "Enter")
	term.Await("l log")
	term.Keys("l")
	term.Await("^1000000$")

	// Go to the top, search, go to the end, and retry the job.
	term.Keys("g")
	term.Await(`─\n1\n2\n`)
	term.Keys("/", "765432", "Enter")
	term.Await("^765432$")
	term.Keys("G")
	term.Await("^attempt 1$")
	term.Keys("R")
	term.Await(`done on peer(?s:.*)^attempt 2$`)

	// With the peer unplugged, only the tail that the coordinator keeps is available.
	desk.Run("hecate wait 1")
	peer.Unplug()
	term.Keys("Escape")
	term.Await(`1/2 up`)
	term.Keys("l")
	term.Await("^attempt 2$")
	term.Keys("/", "765432", "Enter")
	term.Await(`peer is not connected; 6.5 MB of output is left out`)

	peer.PlugIn()
	term.Await(`2/2 up`)
	term.Keys("g")
	term.Await(`─\n1\n2\n`)
}
