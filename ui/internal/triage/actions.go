package triage

import (
	"cmp"
	"slices"
	"strings"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/units"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/draw"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
	"hecate/ui/internal/widget"
)

// RequireFinding returns "" if a finding is selected, and otherwise a message for the user.
func (v *View) RequireFinding() string {
	_, ok := v.selected()
	return draw.When(!ok, "there is no finding here")
}

// RequireOpenFinding is like RequireFinding, but also refuses a finding that has ended.
func (v *View) RequireOpenFinding() string {
	if f, ok := v.selected(); ok && !f.Open() {
		return "that finding has ended"
	}
	return v.RequireFinding()
}

// AffectedJob returns the first job that the selected finding affects, if the finding is open.
func (v *View) AffectedJob() (job.Ref, bool) {
	if f, _ := v.selected(); f.Open() && len(f.Jobs) > 0 {
		return f.Jobs[0], true
	}
	return job.Ref{}, false
}

// AdvisedCommand returns the selected finding's nodes, and the command that it advises running there, if any.
func (v *View) AdvisedCommand() (nodes []string, command string) {
	f, _ := v.selected()
	return f.Nodes, draw.When(f.Remote, f.Command)
}

// Selector returns the selected finding's code and nodes, as `hecate silence` takes them.
func (v *View) Selector() string {
	f, _ := v.selected()
	return strings.Join(append([]string{string(f.Code)}, f.Nodes...), " ")
}

// IsAcknowledged reports whether the selected finding is acknowledged.
func (v *View) IsAcknowledged() bool {
	f, _ := v.selected()
	return f.Acknowledged
}

// IsSilenced reports whether the selected finding is silenced.
func (v *View) IsSilenced() bool {
	f, _ := v.selected()
	return !f.SilencedUntil.IsZero()
}

// ToggleAcknowledged acknowledges the selected finding, or undoes its acknowledgement.
func (v *View) ToggleAcknowledged() {
	f, _ := v.selected()
	request := clientapi.SilenceRequest{Action: clientapi.Acknowledge, Selector: findings.Selector{Only: f.ID}}
	outcome := "is acknowledged, until it clears or gets worse"
	if f.Acknowledged {
		request.Action = clientapi.Lift
		outcome = "is no longer acknowledged"
	}
	v.send(f, request, outcome)
}

// ToggleSilence prompts for a duration and silences the selected finding, or lifts its silence.
func (v *View) ToggleSilence() {
	const defaultDuration = "1h"
	f, _ := v.selected()
	if !f.SilencedUntil.IsZero() {
		v.send(f, clientapi.SilenceRequest{Action: clientapi.Lift}, "is no longer silenced")
		return
	}
	var prompt *dialog.Prompt
	prompt = dialog.OpenPrompt(v.host, dialog.PromptOptions{
		Label:       "silence " + string(f.Code) + " for",
		Placeholder: defaultDuration,
		OnAccept: func(typed string) {
			duration, err := units.ParseDuration(cmp.Or(strings.TrimSpace(typed), defaultDuration))
			if err != nil {
				screen.Fail(v.host, err)
				v.host.Open(prompt)
				return
			}
			screen.ClearStatus(v.host)
			request := clientapi.SilenceRequest{Action: clientapi.Mute, For: duration}
			v.send(f, request, "is silenced for "+units.Duration(duration))
		},
	})
}

// send applies a request to a finding's code and nodes, and on success shows the outcome.
func (v *View) send(f findings.Finding, request clientapi.SilenceRequest, outcome string) {
	request.Codes = []checks.Code{f.Code}
	request.Nodes = f.Nodes
	screen.Act(v.host, clientapi.Silence, request, func([]findings.Finding) {
		screen.Say(v.host, style.Plain, label(f)+" "+outcome)
		v.poller.Expire()
	})
}

// OpenFinding opens a page with the whole of the selected finding. The page stays up to date while the finding is
// reported, and then keeps its last state.
func (v *View) OpenFinding() {
	f, _ := v.selected()
	dialog.OpenText(v.host, describe.Headline(f), func(c widget.Canvas, width int) []string {
		latest := v.report.Findings
		if i := slices.IndexFunc(latest, func(other findings.Finding) bool { return other.ID == f.ID }); i >= 0 {
			f = latest[i]
		}
		return append(v.detailLines(c, f, width, false), v.charts(c, f, width, maxChartHeight)...)
	})
}

// OpenUnchecked opens a page that lists the checks that cannot run, and why.
func (v *View) OpenUnchecked() {
	dialog.OpenText(v.host, "Not checked", func(c widget.Canvas, width int) []string {
		if len(v.report.Unchecked) == 0 {
			return widget.Paragraph(style.Faint, "Every check runs on every node.", width)
		}
		return c.Facts(describe.Unchecked(v.report.Unchecked), width)
	})
}

// CopyIncident copies a summary of the listed findings to the clipboard. It also shows the summary, because a terminal
// does not report whether it accepted the text.
func (v *View) CopyIncident() {
	report := v.report
	report.Findings = v.filtered()
	summary := describe.Incident(report, v.host.Now())
	dialog.OpenText(v.host, "Incident summary", func(_ widget.Canvas, width int) []string {
		return widget.Verbatim(summary, width)
	})
	screen.Say(v.host, style.Plain, "sent to your clipboard; if your terminal does not allow that, hold Shift and select it")
	screen.Copy(v.host, summary)
}
