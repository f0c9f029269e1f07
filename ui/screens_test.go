package ui

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"hecate/internal/health/findings"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/jobs"
	"hecate/ui/internal/nodes"
	"hecate/ui/internal/submit"
)

var update = flag.Bool("update", false, "regenerate the golden screens and docs/keys.md")

// scenes opens each screen, and gives it the data that the coordinator would send. Each scene has a golden file in
// testdata.
var scenes = map[string]func(*console){
	"swarm": func(*console) {},
	"jobs": func(c *console) {
		c.jobsView.Pane.Glance = runningGlance()
		c.press("2", "j")
	},
	"marks": func(c *console) {
		c.jobsView.Pane.Glance = jobs.Glance{Ref: queuedJob().Ref, Detail: new(queuedJob())}
		c.press("2mmmgx")
	},
	"gpus": func(c *console) {
		c.gpus.SetBoard(fourCards())
		c.press("5")
	},
	"palette": func(c *console) { c.press(":", "gpu1") },
	"map": func(c *console) {
		report := threeFindings()
		var names []string
		for i := range 200 {
			names = append(names, fmt.Sprintf("n%03d", i+1))
		}
		report.Map = nodeMap(names...)
		c.triage.SetReport(report)
		c.press("3")
	},
	"node": func(c *console) {
		c.press("enter")
		c.top().(*nodes.Page).Inspector.Detail = gpuNode()
	},
	"job": func(c *console) {
		c.press("tab", "enter")
		c.top().(*jobs.Page).Detail = queuedJob()
	},
	"form": func(c *console) {
		c.press("s", "blender -b scene", "tab", "re")
		c.top().(*submit.Form).Preview.Text = queuedJob().Decision.Line()
	},
	"log": func(c *console) {
		const colouredLines = "epoch 1\tloss \x1b[31m0.52\x1b[0m\n10%\r20%\r\x1b[K30%\n\x1b]0;title\a"
		openRunningLog(c, colouredLines+strings.Repeat("長い", 60)+"\nunfinished")
	},
	"triage": func(c *console) {
		c.triage.SetReport(threeFindings())
		c.press("3")
		c.frame() // a list learns its rows when it is drawn
		c.press("j")
	},
	"calm": func(c *console) {
		report := threeFindings()
		report.Findings = nil
		c.triage.SetReport(report)
		c.mirror.Overview.Findings = findings.Counts{}
		c.press("3")
	},
	"capacity": func(c *console) {
		c.capacity.SetData(risingLoad())
		c.press("4j++]")
	},
	"loadtest": func(c *console) {
		c.capacity.SetData(risingLoad())
		c.press("4L")
	},
	"sample": func(c *console) {
		c.press("2jT")
		c.top().(*dialog.TextPage).Body = jobs.SampleBody(fsyncSample())
	},
	"question": func(c *console) { c.press("tab", "x") },
	"help":     func(c *console) { c.press("?") },
}

// openRunningLog opens the log of job 42, which has written output and is still running.
func openRunningLog(c *console, output string) {
	delivered := make(chan struct{})
	c.fetchLog = func(ctx context.Context, _ clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
		err := handle(clientapi.LogPart{Chunks: []joblog.Chunk{{Data: []byte(output)}}})
		close(delivered)
		<-ctx.Done()
		return err
	}
	newControls(c).openLog(*c.mirror.Job(42))
	<-delivered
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
	trailingSpaces := regexp.MustCompile(`(?m) +$`)
	for name, scene := range scenes {
		var all strings.Builder
		for _, size := range []struct{ width, height int }{{60, 15}, {80, 24}, {120, 40}, {160, 45}, {200, 20}} {
			c := newTestConsole(t)
			scene(c)
			frame := trailingSpaces.ReplaceAllString(c.textAt(size.width, size.height), "")
			fmt.Fprintf(&all, "== %dx%d\n%s\n", size.width, size.height, frame)
		}
		golden(t, filepath.Join("testdata", name+".txt"), all.String())
	}
}

func TestEveryScreenFitsEverySizeAndDrawsOnlyText(t *testing.T) {
	for name, scene := range scenes {
		for _, glyphs := range []draw.Glyphs{draw.Unicode, draw.ASCII} {
			c := newTestConsole(t)
			c.glyphs = glyphs
			c.mirror.Apply(hostileRows(60))
			c.mirror.Overview.TableError = "routing.toml:3: \x1b[2J"
			scene(c)
			for width := 30; width <= 200; width += 17 {
				for height := 8; height <= 50; height += 3 {
					checkFrame(t, name, c.frameAt(width, height), width, height)
				}
			}
		}
	}
}

var colours = regexp.MustCompile("\x1b\\[[0-9;]*m")

// checkFrame checks that a frame fills its window exactly, and has no control sequences other than colours.
func checkFrame(t *testing.T, name, frame string, width, height int) {
	t.Helper()
	lines := strings.Split(colours.ReplaceAllString(frame, ""), "\n")
	if len(lines) != height {
		t.Fatalf("%s at %dx%d has %d lines", name, width, height, len(lines))
	}
	for _, line := range lines {
		if draw.Width(line) > width || strings.ContainsFunc(line, text.Unsafe) {
			t.Fatalf("%s at %dx%d has a line that is too wide or unsafe: %q", name, width, height, line)
		}
	}
}

func TestKeysPageMatchesTheKeyTable(t *testing.T) {
	page := "# Keys\n\n`?` shows this list in the console. `--read-only` disables every key that changes something.\n" +
		"A key marked \"(asks)\" asks for confirmation first.\n"
	for _, group := range newTestConsole(t).keys {
		page += "\n## " + group.Title + "\n\n| Key | Does |\n|---|---|\n"
		for _, row := range group.Rows() {
			page += "| `" + strings.ReplaceAll(row.Label, " ", "` `") + "` | " + row.Value + " |\n"
		}
	}
	golden(t, "../docs/keys.md", page)
}
