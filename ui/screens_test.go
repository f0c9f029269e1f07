package ui

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/health/findings"
	"hecate/internal/render/text"
	"hecate/ui/internal/draw"
)

var update = flag.Bool("update", false, "write the golden screens and docs/keys.md again")

// scenes opens each screen.
var scenes = map[string]func(*console){
	"swarm": func(*console) {},
	"jobs":  func(c *console) { c.hit("2", "j") },
	"node": func(c *console) {
		c.hit("enter")
		c.top().(*nodePage).node.detail = gpuBox()
	},
	"job": func(c *console) {
		c.hit("tab", "enter")
		c.top().(*jobPage).detail = waitingJob(c)
	},
	"form": func(c *console) {
		c.hit("s", "blender -b scene", "tab", "re")
		c.top().(*form).preview.text = waitingJob(c).Decision.Line()
	},
	"log": func(c *console) {
		log := c.newLog(*c.swarm.jobs[42])
		log.buffer.Write([]byte("epoch 1\tloss \x1b[31m0.52\x1b[0m\n10%\r20%\r\x1b[K30%\n\x1b]0;title\a" + strings.Repeat("長い", 60) + "\nunfinished"))
		c.open(log)
	},
	"triage": func(c *console) {
		c.hit("3")
		c.triage.report, c.triage.loaded = badNight(), true
		c.triage.listed()
		c.hit("j")
	},
	"calm": func(c *console) {
		c.hit("3")
		c.swarm.overview.Findings, c.triage.report, c.triage.loaded = findings.Counts{}, badNight(), true
		c.triage.report.Findings = nil
	},
	"capacity": func(c *console) {
		c.capacity.picture = busyHour()
		c.hit("4j++]")
	},
	"loadtest": func(c *console) {
		c.capacity.picture = busyHour()
		c.hit("4L")
	},
	"sample": func(c *console) {
		c.hit("2jT")
		c.top().(*textPage).body = func(width int) []string { return c.sampleLines(syncing(), width) }
	},
	"question": func(c *console) { c.hit("tab", "x") },
	"help":     func(c *console) { c.hit("?") },
}

func golden(t *testing.T, path, got string) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want, err := os.ReadFile(path); err != nil || string(want) != got {
		t.Errorf("%s differs (go test ./ui -update accepts this); got:\n%s", path, got)
	}
}

func TestScreens(t *testing.T) {
	trailing := regexp.MustCompile(`(?m) +$`)
	for name, scene := range scenes {
		var all strings.Builder
		for _, size := range [][2]int{{60, 15}, {80, 24}, {120, 40}, {200, 20}} {
			c := studio(t, 0)
			scene(c)
			fmt.Fprintf(&all, "== %dx%d\n%s\n", size[0], size[1], trailing.ReplaceAllString(ansi.Strip(c.at(size[0], size[1])), ""))
		}
		golden(t, filepath.Join("testdata", name+".txt"), all.String())
	}
}

var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

func TestEveryScreenFitsEverySizeAndDrawsOnlyText(t *testing.T) {
	for name, scene := range scenes {
		for _, glyphs := range []draw.Glyphs{draw.Unicode, draw.ASCII} {
			c := studio(t, 60)
			c.Glyphs, c.swarm.overview.TableError = glyphs, "routing.toml:3: \x1b[2J"
			scene(c)
			for width := 30; width <= 200; width += 17 {
				for height := 8; height <= 50; height += 3 {
					lines := strings.Split(colours.ReplaceAllString(c.at(width, height), ""), "\n")
					for _, line := range lines {
						if len(lines) != height || draw.Width(line) > width || strings.ContainsFunc(line, text.Unsafe) {
							t.Fatalf("%s at %dx%d has %d lines, among them %q", name, width, height, len(lines), line)
						}
					}
				}
			}
		}
	}
}

func TestTheKeysPageIsTheKeyTable(t *testing.T) {
	page := "# Keys\n\n`?` shows this list in the console. `--read-only` disables every key that changes something.\n"
	for _, group := range keyTable() {
		page += "\n## " + group.title + "\n\n| Key | Does |\n|---|---|\n"
		for _, row := range group.rows() {
			page += "| `" + strings.Join(strings.Fields(row.Label), "` `") + "` | " + row.Value + " |\n"
		}
	}
	golden(t, "../docs/keys.md", page)
}
