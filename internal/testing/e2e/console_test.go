//go:build linux

package e2e

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
)

func TestTheConsoleCopesWithItsTerminal(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate run --name 長い名前のジョブですとても長い true")
	term := desk.Terminal(80, 24)
	const restored = `; stty -a | grep -o -e '-*icanon' -e ' -*echo '; echo back`
	for _, c := range []struct{ env, rule, quit string }{
		{"LANG=C", "- Jobs --", "q"}, {"NO_COLOR=1", "─ Jobs ──", "C-c"}, {"TERM=screen", "─ Jobs ──", "-TERM"}, {"", "─ Jobs ──", "-QUIT"},
	} {
		term.Keys("clear; "+c.env+" hecate"+restored, "Enter")
		term.Await(c.rule + `(?s:.*)長い名前.*done`)
		if coloured := regexp.MustCompile(`\x1b\[(\d+;)*3[0-7]m`).MatchString(term.Styled()); coloured == (c.env == "NO_COLOR=1") {
			t.Errorf("with %s, colour is %t", c.env, coloured)
		}
		if strings.HasPrefix(c.quit, "-") {
			desk.Run("pkill " + c.quit + " -fx hecate")
		} else {
			term.Keys(c.quit)
		}
		term.Await(`\Aicanon\n echo\nback`)
	}

	term.Keys("hecate", "Enter")
	term.Await(`1/1 up`)
	term.Resize(150, 40)
	term.Await(`^(─|─ Jobs ){140,}`)
	term.Resize(60, 15)
	term.Await(`\A.*1/1 up.*\n(.*\n){13}.*quit\n\z`)
	kill(desk, "coordinator")
	desk.Run("hecate submit --name afterwards true")
	term.Await(`afterwards +done`)
	term.HangUp()
	desk.Await("pgrep -cfx hecate", "^0")
}

func TestTheConsoleEndsOnAHangUpThatItIsNotToldOf(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	term := desk.Terminal(80, 24)
	term.Keys("trap '' HUP; hecate", "Enter")
	term.Await(`1/1 up`)
	term.HangUp()
	desk.Await("pgrep -cfx hecate", "^0")
}

func TestAConsoleThatFollowsALogLetsTheCoordinatorStayStopped(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("hecate submit 'echo before; " + gate + "; echo after'")
	term := desk.Terminal(100, 24)
	term.Keys("hecate --view jobs", "Enter")
	term.Await("l log")
	term.Keys("l")
	term.Await("^before")
	desk.Run("hecate stop")
	term.Await("the coordinator was stopped.*what\\s+shows\\s+is\\s+[2-9]s")
	expect(t, desk.Try("touch go; hecate stop; hecate wait 1"), 0, "nothing was running")
	term.Await("^before\nafter")
}

func TestACopyGoesThroughTheTerminal(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	term := desk.Terminal(100, 24)
	term.Keys("env -u TMUX script -qfc 'hecate --view triage' sent", "Enter")
	term.Await("y copy")
	term.Keys("y")
	sent := regexp.MustCompile(`\x1b\]52;c;([^\a]+)\a`).FindStringSubmatch(desk.Await("cat sent", `\x1b\]52;c;[^\a]+\a`))
	if summary, err := base64.StdEncoding.DecodeString(sent[1]); err != nil || !strings.Contains(string(summary), "hecate") {
		t.Errorf("got %q, %v", summary, err)
	}
}

func TestTheTableIsEditedAndANodeCleanedFromTheConsole(t *testing.T) {
	desk := newLAN(t).host("desk", "bash")
	desk.Run("git init -q tree && cd tree && head -c 3000000 /dev/urandom >data && hecate run true && rm ~/.config/hecate/routing.toml")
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

func TestTheConsoleReachesAllOfAPeersLog(t *testing.T) {
	desk, peer := newLAN(t).pair("")
	desk.Run(`hecate run --node peer 'seq 1000000; echo attempt $HECATE_ATTEMPT' >/dev/null`)
	term := desk.Terminal(80, 24)
	term.Keys("hecate --view jobs", "Enter")
	term.Await("l log")
	term.Keys("l")
	term.Await("^1000000$")
	term.Keys("g")
	term.Await(`─\n1\n2\n`)
	term.Keys("/", "765432", "Enter")
	term.Await("^765432$")
	term.Keys("G")
	term.Await("^attempt 1$")
	term.Keys("R")
	term.Await(`done on peer(?s:.*)^attempt 2$`)

	desk.Run("hecate wait 1")
	peer.Cut()
	term.Keys("Escape")
	term.Await(`1/2 up`)
	term.Keys("l")
	term.Await("^attempt 2$")
	term.Keys("/", "765432", "Enter")
	term.Await(`peer is not connected; 6.5 MB of output is left out`)
	peer.Mend()
	term.Await(`2/2 up`)
	term.Keys("g")
	term.Await(`─\n1\n2\n`)
}
