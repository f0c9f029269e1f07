package ui

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

func noFinding(c *console) string {
	_, ok := c.triage.current()
	return when(!ok, "there is no finding here")
}

func notOpen(c *console) string {
	if f, ok := c.triage.current(); ok {
		return when(!f.Open(), "that finding has ended")
	}
	return noFinding(c)
}

func (v *triageView) request(f findings.Finding, request clientapi.SilenceRequest, done string) tea.Cmd {
	request.Codes, request.Nodes = []checks.Code{f.Code}, f.Nodes
	return act(v.console, clientapi.Silence, request, func([]findings.Finding) {
		v.console.say(plain, string(f.Code)+when(len(f.Nodes) > 0, " on "+describe.Where(f))+" "+done)
		v.hurry()
	})
}

func (v *triageView) acknowledge() tea.Cmd {
	f, _ := v.current()
	only := findings.Selector{Only: f.ID}
	if f.Acknowledged {
		return v.request(f, clientapi.SilenceRequest{Action: clientapi.Lift, Selector: only}, "is no longer acknowledged")
	}
	return v.request(f, clientapi.SilenceRequest{Action: clientapi.Acknowledge, Selector: only}, "is acknowledged, until it clears or gets worse")
}

func (v *triageView) askSilence() tea.Cmd {
	c := v.console
	f, _ := v.current()
	if !f.Silenced.IsZero() {
		return v.request(f, clientapi.SilenceRequest{Action: clientapi.Lift}, "is no longer silenced")
	}
	p := c.newPrompt("silence "+string(f.Code)+" for", "", nil)
	p.input.Placeholder = "1h"
	p.accepted = func(typed string) tea.Cmd {
		length, err := units.ParseDuration(strings.TrimSpace(typed) + when(strings.TrimSpace(typed) == "", p.input.Placeholder))
		if err != nil {
			c.fail(err)
			c.open(p)
			return nil
		}
		c.status = message{}
		return v.request(f, clientapi.SilenceRequest{Action: clientapi.Mute, For: length}, "is silenced for "+units.Duration(length))
	}
	c.open(p)
	return nil
}

func (v *triageView) openFinding() tea.Cmd {
	c := v.console
	f, _ := v.current()
	c.openText(describe.Headline(f), func(width int) []string {
		if i := slices.IndexFunc(v.report.Findings, func(now findings.Finding) bool { return now.ID == f.ID }); i >= 0 {
			f = v.report.Findings[i]
		}
		return c.findingLines(f, width)
	})
	return nil
}

func (v *triageView) openUnchecked() tea.Cmd {
	c := v.console
	c.openText("Not checked", func(width int) []string {
		if len(v.report.Unchecked) == 0 {
			return paragraph(faint, "Every check runs on every node.", width)
		}
		return c.facts(describe.Unchecked(v.report.Unchecked), width)
	})
	return nil
}

// copyIncident also shows the text, since no terminal says whether it took it.
func (v *triageView) copyIncident() tea.Cmd {
	c, report := v.console, v.report
	report.Findings = v.listed()
	summary := describe.Incident(report, c.now)
	c.openText("Incident summary", func(width int) []string {
		return strings.Split(ansi.Hardwrap(summary, width, true), "\n")
	})
	c.say(plain, "sent to your clipboard; if your terminal does not allow that, select it above")
	return func() tea.Msg {
		_, _ = os.Stdout.WriteString(ansi.SetSystemClipboard(summary))
		if os.Getenv("TMUX") != "" { // which by default passes on only what it is given itself
			load := exec.CommandContext(c.ctx, "tmux", "load-buffer", "-w", "-")
			load.Stdin = strings.NewReader(summary)
			_ = load.Run()
		}
		return nil
	}
}

func (c *console) shell() tea.Cmd {
	n, _ := c.node()
	return c.handOver(func() error {
		_, _ = os.Stderr.WriteString("A shell on " + text.Clean(n.Name) + "; exit returns to hecate.\n")
		return c.client.Shell(c.ctx, n)
	}, "back from "+n.Name)
}

// askExec offers a finding's own command, on the nodes that have it.
func (c *console) askExec() {
	n, _ := c.node()
	nodes, line := []string{n.Name}, ""
	if f, ok := c.triage.current(); ok && c.top() == screen(c.triage) {
		nodes, line = f.Nodes, when(f.Remote, f.Command)
	}
	c.open(c.newPrompt("run on "+text.Clip(text.Clean(text.Ranges(nodes)), 30), line, func(typed string) tea.Cmd {
		if strings.TrimSpace(typed) == "" {
			return nil
		}
		return c.exec(nodes, typed)
	}))
}

func (c *console) exec(nodes []string, line string) tea.Cmd {
	request := clientapi.ExecRequest{Nodes: nodes}
	request.Argv = []string{line}
	return c.openPending(line, "Running it.", func() (func(int) []string, error) {
		results, err := c.client.Exec(c.ctx, request, func(int) {})
		var lines []string
		for _, group := range describe.Group(results) {
			style := good
			if !group.Succeeded() {
				style = bad
			}
			lines = slices.Concat(lines, []string{style.Bold(true).Render(group.Title())}, safeLines(group.Stdout), safeLines(group.Stderr), []string{""})
		}
		return func(width int) []string {
			return strings.Split(ansi.Hardwrap(strings.Join(lines, "\n"), width, true), "\n")
		}, err
	})
}
