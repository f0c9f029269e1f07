//go:build linux

package e2e

import (
	"strings"
	"testing"

	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// served returns a laptop that uses the queue on a server. The server runs no jobs itself, and has the node "gpu" with
// two slots. table is added to the routing table.
func (l lan) served(table string) (laptop, server, gpu *testnet.Host) {
	l.t.Helper()
	laptop, server, gpu = l.host("laptop", "bash"), l.bare("server", "bash"), l.bare("gpu", "bash")
	setTable(laptop, "[node.server]\nslots = 0\n[node.gpu]\nssh = \"gpu\"\nslots = 2\n"+table)
	expect(l.t, laptop.Try("hecate use --yes server"), 0, "gpu is ready")
	return laptop, server, gpu
}

// onServer starts a command line with the hecate that a client has installed on a server.
const onServer = "~/.local/state/hecate/*/service/hecate "

func TestQueueOnAServerWorksWhileTheLaptopIsOff(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	initProject(t, laptop)
	expectOutput(t, laptop, "hecate use", "server")
	laptop.Run("cd p; hecate submit --out model.pt '" + gate + "; cat notes >model.pt; echo x >extra'\n" +
		"hecate submit --cpus 2 --after 1 --out report 'cat model.pt model.pt >report'\n" +
		"hecate submit --out notes 'echo new >notes'; hecate submit --out mine 'echo theirs >mine'; echo mine >mine")
	laptop.PowerOff()
	openGate(gpu)
	server.Await(onServer+"jobs | grep -c 'done .* waiting for laptop'", "^4$")

	// The results are safe on the server, whatever becomes of the node or of the coordinator.
	gpu.PowerOff()
	killDaemon(server, "coordinator")
	server.Await("pgrep -f '[s]erve coordinator'", `\d`)
	expect(t, server.Try(onServer+"wait 1 && "+onServer+"clean --yes server; "+onServer+"du server"), 0,
		"its results wait for laptop", "held results of job 1")

	laptop.PowerOn()
	if job := decode[jobJSON](t, laptop.Run("hecate show --json 2")); !job.ResultsWaiting {
		t.Errorf("the results of job 2 are not shown as waiting: %+v", job)
	}
	expect(t, laptop.Try("hecate wait 2"), 0, "job 1: its results have arrived", "mine here differs and was kept")
	expectOutput(t, laptop, "cd p; cat model.pt report notes mine mine.hecate-4-gpu; hecate jobs | grep -c waiting",
		"committed committed committed new mine theirs 0")
	expectOutput(t, server, onServer+"clean --yes server >/dev/null; ls .local/state/hecate/*/held", "")

	gpu.PowerOn()
	laptop.Await("hecate nodes", "gpu +ready")
	expectOutput(t, laptop, "mkdir elsewhere; cd elsewhere; hecate get 1; cat extra", "extra model.pt x")
}

func TestUseCarriesOverTheTableAndTheNodes(t *testing.T) {
	l := newLAN(t)
	laptop, server := l.host("laptop", "bash"), l.bare("server", "tcsh")
	aliased, locked := l.bare("aliased", "bash"), l.bare("locked", "bash")
	laptop.Write(".ssh/config", "Host alias\nHostName "+aliased.Addr+"\nHost *\nStrictHostKeyChecking accept-new\n")
	setTable(laptop, "[node.server]\nssh = \"op@"+server.Addr+"\"\ntags = [\"big\"]\n[job.tests]\ncpus = 1\n")
	laptop.Run("hecate add --yes server alias locked && hecate drain alias && hecate submit --node locked '" + gate + "'")
	server.Run("cp .ssh/id_ed25519 old; rm .ssh/id_ed25519")
	server.Write(".ssh/config", "Host "+aliased.Addr+"\nIdentityFile ~/old\n")

	expect(t, laptop.Try("hecate use server </dev/null; hecate nodes | grep -vcE '^NODE| seen '"), 0,
		"Carry over the table and 2 nodes (alias,locked) to server?", "nothing was carried over", "server\n1\n")
	result := laptop.Try("echo y | hecate use server") // the keys that the laptop trusts need no question
	expect(t, result, 0, "alias is ready", "server cannot log in to locked", "survives a logout",
		"does not start by itself after a reboot", "own queue goes on with 1 job")
	expect(t, laptop.Try("hecate run -t tests --needs big hostname; hecate nodes"), 0, "server\n", "drained")

	expect(t, laptop.Try("hecate nodes"), 0, "`hecate add locked` shows how to let server in")
	var cure string
	for line := range strings.Lines(result.Stderr) {
		if command, indented := strings.CutPrefix(line, "hecate:   "); indented {
			cure += command
		}
	}
	expect(t, laptop.Try(cure), 0, "locked is ready")
	if server.Run("cat .ssh/id_ed25519") == laptop.Run("cat .ssh/id_ed25519") {
		t.Error("the server has the laptop's private key")
	}

	openGate(locked)
	expect(t, laptop.Try("HECATE_QUEUE=local hecate wait 1 && HECATE_QUEUE=local hecate jobs"), 0, "locked")
	expect(t, laptop.Try("hecate add --yes laptop"), 1, "server cannot log in to laptop")
	laptop.Run("ssh server cat .ssh/id_ed25519.pub >>.ssh/authorized_keys")
	expectOutput(t, laptop, "hecate add laptop; hecate run --node laptop hostname", "laptop")
	expect(t, laptop.Try("hecate use local"), 0, "HECATE_QUEUE=server hecate jobs")
	expectOutput(t, laptop, "hecate submit true; HECATE_QUEUE=server hecate submit true", "2 3")
}

func TestUseCarriesOverAliases(t *testing.T) {
	l := newLAN(t)
	laptop, server, gpu := l.host("laptop", "bash"), l.bare("server", "bash"), l.bare("gpu", "bash")
	laptop.Write(".ssh/config", "Host big\nHostName "+server.Addr+"\nHost box\nHostName "+gpu.Addr+"\n")
	setTable(laptop, "[node.big]\nssh = \"big\"\ntags = [\"fat\"]\n[node.box]\nssh = \"box\"\n[job.t]\nnode = \"big\"\n")
	expect(t, laptop.Try("hecate add --yes big box && hecate use --yes big"), 0, "big is called server")
	expectOutput(t, laptop, "hecate run -t t --needs fat hostname; hecate run --node box hostname", "server gpu")
	expect(t, laptop.Try("hecate run -t new true"), 2, "in server:/home/op/.config/hecate/routing.toml")
	expect(t, laptop.Try("HECATE_QUEUE=box hecate jobs"), 0, "whose queue is new")

	laptop.Run("hecate submit --out r touch r")
	laptop.Await("hecate jobs", "waiting for laptop")
	expect(t, laptop.Try("hecate use local"), 0, "`HECATE_QUEUE=big hecate wait 3` delivers")
}

func TestClientSurvivesALinkThatDrops(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	console := laptop.Terminal(120, 30)
	console.Keys("hecate", "Enter")
	console.Await("hecate on server")
	run := laptop.Start("hecate run --out r 'seq 1 500; " + gate + "; seq 501 30000; echo r >r; exit 3' >printed")
	laptop.Await("tail -1 printed", "^500$")

	laptop.Unplug()
	openGate(gpu)
	console.Await("the queue on server cannot be reached")
	console.Keys("2", "?")
	console.Await("quit") // keys work meanwhile
	console.Keys("Escape")
	for _, command := range []string{"jobs", "submit true", "wait 1", "check"} {
		expect(t, laptop.Try("hecate "+command), 75, "the queue on server cannot be reached")
	}
	expectOutput(t, laptop, "pgrep -fc '[s]erve coordinator'", "0")
	server.Await(onServer+"jobs", "failed")

	laptop.PlugIn()
	expect(t, run(), 3, "waiting for it", "the queue is back")
	expectOutput(t, laptop, "seq 1 30000 | cmp - printed && cat r", "r")

	console.Await("1 .*failed")
	console.Keys("q")
	laptop.Run("hecate submit --out later 'sleep 1; echo later >later'")
	console.Keys("hecate", "Enter")
	console.Await("the results of job 2 have arrived")
	expectOutput(t, laptop, "cat later", "later")
}

func TestSubmitSendsOnlyNewContent(t *testing.T) {
	laptop, server, _ := newLAN(t).served("[job.logged]\nenv = [\"TOKEN\"]\n")
	initProject(t, laptop)
	const received = "grep -o 'received files files=.*' .local/state/hecate/*/coordinator.log"
	laptop.Run("cd p; head -c 3000000 /dev/urandom >big; hecate submit true; hecate submit true; echo x >>notes")
	expectOutput(t, laptop, "cd p; A=1 SECRET=hidden hecate run --env A 'echo $A $SECRET; cat notes'", "1 committed x")
	expectOutput(t, server, received, "received files files=4 received files files=2") // with the manifest
	expectOutput(t, laptop, "hecate submit 'echo $TOKEN'; hecate wait 4; TOKEN=t hecate retry -t logged 4; hecate logs -f 4",
		"4 4 t")
}

func TestSensitiveJobsAndSharedDirectoriesOnAServer(t *testing.T) {
	laptop, server, _ := newLAN(t).served("sensitive = true\n")
	setTable(laptop, "[sensitive]\npaths = [\"~/p/patients\"]\n") // the server's table does not have this
	initProject(t, laptop)
	laptop.Run("cd p; mkdir patients; echo confidential >patients/1")
	for _, submit := range []string{"hecate run --sensitive true", "cd p; hecate submit true"} {
		expect(t, laptop.Try(submit), 69, "set sensitive = true in [node.server]")
	}
	expectOutput(t, server, "grep -rl confidential .local/state/hecate/*/outbox; "+onServer+"jobs | wc -l", "1")
	laptop.Run("hecate run false; true")
	expect(t, laptop.Try("hecate retry --sensitive 1"), 69, "server, which would keep its files")

	laptop.Write("mark", "#!/bin/sh\nsed -i 's/^slots = 0/&\\nsensitive = true/' \"$1\"\n")
	expect(t, laptop.Try("EDITOR=./mark hecate edit"), 0, "server:/home/op/.config/hecate/routing.toml is valid")
	expectOutput(t, laptop, "cd p; hecate run cat patients/1", "confidential")
	laptop.Write("race", "#!/bin/sh\nEDITOR='sed -i 1i#first' hecate edit; echo '# second' >>\"$1\"\n")
	expect(t, laptop.Try("EDITOR=./race hecate edit; cat .local/state/hecate/*/routing-*.toml"), 0,
		"changed by someone else", "your edit is in", "# second")

	// Every host has a /home/op, but only /srv is the same directory everywhere.
	expect(t, laptop.Try("hecate run --workdir shared true"), 69, "does not share this directory")
	expectOutput(t, laptop, "mkdir /srv/a; cd /srv/a; hecate run --workdir shared 'hostname >ran'; ls -A; cat ran", "ran gpu")
	server.Run(onServer + "stop")
	server.Root("umount /srv")
	laptop.Await("hecate nodes", "gpu +ready")
	expectOutput(t, laptop, "cd /srv/a; hecate run --workdir shared cat ran", "gpu")
	laptop.Root("mount -t tmpfs -o mode=777 tmpfs /srv/a")
	expect(t, laptop.Try("cd /srv/a; hecate run --workdir shared true"), 69, "does not share this directory")
}

func TestLaptopsOfDifferentVersionsShareAQueue(t *testing.T) {
	l := newLAN(t)
	laptop, server, _ := l.served("")
	second := l.bare("second", "bash")
	second.Install(hecateOfVersion(t, "1.1000.0"), "hecate")
	laptop.Run("mkdir d; cd d; hecate submit --out r 'echo first >r'")

	second.Run("mkdir d; hecate use --yes server")
	expect(t, second.Try("cd d; hecate wait 1 && ls | wc -l"), 0, "wait for laptop", "0\n")
	expectOutput(t, second, "cd d; hecate get 1; cat r; hecate run --out s 'echo second >s'; cat s", "r first second")
	expectOutput(t, laptop, "hecate wait 1 2; ls d", "r")

	// The older laptop starts the newer coordinator.
	expect(t, laptop.Try("hecate stop --queue"), 0, "server: stopped the coordinator and the agent")
	laptop.Run("hecate run true")
	expectOutput(t, server, "grep -o 'started version=[0-9.]*' .local/state/hecate/*/coordinator.log | tail -1",
		"started version=1.1000.0")

	// Results whose directory is gone wait, and can be fetched elsewhere.
	laptop.Run("mkdir e; cd e; hecate submit --out r 'echo kept >r'; rmdir ../e")
	expect(t, laptop.Try("hecate wait 4"), 74, "has been moved or deleted")
	expectOutput(t, laptop, "hecate get 4; cat r; hecate wait 4; echo $?", "r kept 0")
}

func TestTerminalsReachThroughAServer(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	term := laptop.Terminal(120, 30)
	term.Keys("hecate run --attach 'echo name?; read name; echo hello $name'; echo ended $?", "Enter")
	term.Await(`^name\?`)
	term.Keys("world", "Enter")
	term.Await("ended 0")

	server.Run("ssh-keygen -q -p -N 'open sesame' -f .ssh/id_ed25519")
	gpu.Root("pkill -f '[s]shd: op'")
	laptop.Await("hecate nodes", "gpu +down .* needs login")
	term.Keys("clear; hecate login gpu; echo ended $?", "Enter")
	term.Await("Enter passphrase")
	term.Keys("open sesame", "Enter")
	term.Await("ended 0")
	expectOutput(t, laptop, "hecate run hostname", "gpu")

	term.Keys("clear; hecate", "Enter")
	term.Await("gpu +ready")
	term.Keys("j", "S")
	term.Await(`op@gpu`)
	term.Keys("exit", "Enter")
	term.Await("hecate on server")
	term.Keys("s", "true", "Tab", "nosuch", "Enter")
	term.Await("not submitted .* unknown job type")
	term.Keys("s", "C-u", "Enter")
	term.Await("3 +true +done")

	// A laptop that must log in to the server does so once, too.
	term.Keys("q")
	laptop.Run("hecate stop; ssh-keygen -q -p -N secret -f .ssh/id_ed25519")
	expect(t, laptop.Try("hecate jobs"), 1, "hecate login server")
	term.Keys("clear; hecate login server; echo ended $?", "Enter")
	term.Await("Enter passphrase")
	term.Keys("secret", "Enter")
	term.Await("ended 0")
	expect(t, laptop.Try("hecate doctor"), 0, "on server, with the table server:")
}

// startCron starts cron with tables that are the host's own, and that outlast its power.
const startCron = `set -e; mkdir -p /home/crontabs; chgrp crontab /home/crontabs; chmod 1730 /home/crontabs
mount --bind /home/crontabs /var/spool/cron/crontabs; mount --bind /dev/null /etc/crontab; mount -t tmpfs none /etc/cron.d
/usr/sbin/cron >/dev/null 2>&1`

func TestQueueOnAServerStartsAtBootThroughCron(t *testing.T) {
	l := newLAN(t)
	testutil.NeedProgram(t, "crontab")
	laptop, server := l.host("laptop", "bash"), l.bare("server", "bash")
	server.Root(startCron)
	server.Run("echo '0 3 * * * true' | crontab -")
	expect(t, laptop.Try("hecate use --yes server && hecate use server"), 0, "survives a reboot")
	expectOutput(t, server, "crontab -l | cut -d' ' -f1", "0 @reboot")

	laptop.Run("hecate submit --retries 1 '" + gate + "; touch ~/ran'")
	laptop.Await("hecate jobs", "running")
	laptop.PowerOff()
	server.PowerOff()
	server.PowerOn()
	openGate(server)
	server.Root(startCron)
	server.Await("ls", "^ran$")
	expect(t, server.Try(onServer+"agent --uninstall"), 0, "removed hecate's line of your crontab")
	expectOutput(t, server, "crontab -l", "0 3 * * * true")
}
