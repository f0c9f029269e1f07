//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hecate/internal/render/text"
	"hecate/internal/testing/testnet"
)

// pageSetup has, for each page whose examples assume a node, a job or a finding, the shell command that provides it.
var pageSetup = map[string]string{
	"nodes.md":    "hecate add --yes gpu1",
	"sharing.md":  "hecate add --yes gpu1",
	"capacity.md": "hecate run -t tests true",
	"training.md": "mkdir data && touch data/points.pt",
	"triage.md": "hecate add --yes gpu1 'n[1-3]' && hecate submit sleep 600 && " +
		`until hecate show 1 --json | grep -q '"state": "running"'; do sleep 0.2; done && ` +
		"printf '[node.gone]\\nssh = \"localhost:1\"\\n' >>~/.config/hecate/routing.toml && " +
		"until hecate triage gone | grep -q node-down; do sleep 0.2; done",
}

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	hecateLine   = regexp.MustCompile(`(?m)^ *hecate\b.*`)
	shellComment = regexp.MustCompile("#.*")
)

// TestTheManualsCommandsRun runs every line of the manual's sh blocks that begins with "hecate". Each page gets its
// own LAN, with stand-ins for the hosts and programs that its examples name.
func TestTheManualsCommandsRun(t *testing.T) {
	pages, _ := filepath.Glob("../../../docs/*.md")
	for _, page := range append(pages, "../../../README.md") {
		data, _ := os.ReadFile(page)
		var lines []string
		for _, block := range shellBlock.FindAllStringSubmatch(string(data), -1) {
			lines = append(lines, hecateLine.FindAllString(block[1], -1)...)
		}
		if len(lines) > 0 {
			t.Run(filepath.Base(page), func(t *testing.T) { runExamples(t, filepath.Base(page), lines) })
		}
	}
}

func runExamples(t *testing.T, page string, lines []string) {
	desk := prepareExamples(t, page, strings.Join(lines, "\n")+pageSetup[page])
	desk.Run("cd project; " + pageSetup[page])
	for _, line := range lines {
		if strings.Contains(line, "--attach") {
			runOnTerminal(t, desk, line)
			continue
		}
		result := desk.Try("cd project; yes | " + line)
		// Triage exits with 1 or 2 if it has findings, which is likely on hosts that share a few cores.
		hasFindings := strings.Contains(line, "hecate triage") && result.Code <= 2
		if result.Code != 0 && !hasFindings {
			t.Errorf("%s: %s", line, result)
		}
	}
}

func runOnTerminal(t *testing.T, desk *testnet.Host, line string) {
	term := desk.Terminal(120, 30)
	term.Keys("cd project; sh -c "+text.Quote(line)+"; echo ended with $?", "Enter")
	if screen := term.Await(`ended with \d`); !strings.Contains(screen, "ended with 0") {
		t.Errorf("%s:\n%s", line, screen)
	}
}

// prepareExamples returns a desk on a LAN that has the hosts, programs and files that a page's commands name.
func prepareExamples(t *testing.T, page, commands string) (desk *testnet.Host) {
	var l lan
	if page == "slurm.md" {
		c := newCluster(t, "", "")
		l, desk = c.lan, c.desk
	} else {
		l = newLAN(t)
		desk = l.host("desk", "bash")
		setTable(desk, "[defaults]\nmem_free_min_pct = 0\n[job.tests]\n")
	}

	commands = shellComment.ReplaceAllString(commands, "")
	commands = strings.ReplaceAll(commands, "'n[1-3]'", "n1 n2 n3")
	hosts := []*testnet.Host{desk}
	for _, name := range []string{"gpubox", "mac", "gpu1", "host", "n1", "n2", "n3"} {
		if regexp.MustCompile(`[ @]` + name + `\b`).MatchString(commands) {
			hosts = append(hosts, l.bare(name, "bash"))
		}
	}
	for _, h := range hosts {
		h.Write("stand-in", "#!/bin/sh\n"+
			"mkdir -p checkpoints logs; date | tee checkpoints/1 logs/train report.html results\n")
		for program := range strings.FieldsSeq("go make simulate align python top systemctl loginctl") {
			h.Install(h.Path("stand-in"), program)
		}
	}
	if strings.Contains(commands, "--gpus") {
		desk.Write("smi", fakeSMI)
		desk.Write("apps", "")
		desk.Install(desk.Path("smi"), "nvidia-smi")
	}
	desk.Root("mount -t tmpfs tmpfs /var/lib && mkdir -m 777 /var/lib/node_exporter")
	desk.Run(`git init -q project && cd project && cp ../stand-in fit && cp fit job && ` +
		`seq 20 | tee samples.txt >sample_list.txt &&
		printf '#!/bin/sh\n#SBATCH -t 5\n' | tee call.sbatch >mpi.sbatch`)
	return desk
}
