package submit

import (
	"context"
	"errors"
	"strings"

	"hecate/internal/client"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// previewKey holds everything that a preview depends on.
type previewKey struct {
	values            string
	nodesRev, jobsRev int
}

// mode says whether send submits a job or only asks where it would go.
type mode int

const (
	previewOnly mode = iota
	submitJob
)

// Refresh previews the decision again when a field or the swarm has changed.
func (f *Form) Refresh() {
	swarm := f.host.Swarm()
	key := previewKey{nodesRev: swarm.NodesRev, jobsRev: swarm.JobsRev}
	for _, field := range tabOrder {
		key.values += f.inputs[field].Value() + "\n"
	}
	if f.previewing || f.submitting || key == f.previewFor {
		return
	}
	f.previewFor = key
	draft, err := f.draft()
	if err != nil {
		f.Preview = screen.ErrorStatus(err)
		return
	}
	f.previewing = true
	f.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		_, status := send(ctx, coordinator, draft, previewOnly)
		return func() {
			f.previewing = false
			f.Preview = status
		}
	})
}

// Submitting reports whether a submission is waiting for the coordinator's answer.
func (f *Form) Submitting() bool { return f.submitting }

// Submit submits the job, and closes the form if the coordinator creates it.
func (f *Form) Submit() {
	draft, err := f.draft()
	if err == nil && strings.TrimSpace(draft.Argv[0]) == "" {
		err = errors.New("type a command first")
	}
	if err != nil {
		f.Preview = screen.ErrorStatus(err)
		return
	}
	f.submitting = true
	if server := f.host.Swarm().Server; server != "" { // keys must not wait for a link
		f.host.Dismiss(f)
		f.host.SetStatus(screen.Status{Text: "submitting to " + server, Style: style.Plain, Sticky: true})
	}
	f.host.Go(func(ctx context.Context, coordinator *client.Client) func() {
		j, status := send(ctx, coordinator, draft, submitJob)
		return func() { f.finish(j, status) }
	})
}

func (f *Form) finish(j clientapi.Job, status screen.Status) {
	f.submitting = false
	f.Preview = status
	created := j.State != ""
	if created {
		f.host.SetStatus(status)
		f.host.Dismiss(f)
	} else if f.host.Swarm().Server != "" {
		f.failedUnseen = true
		status.Text, status.Sticky = "not submitted (s reopens the form): "+status.Text, true
		f.host.SetStatus(status)
	}
	f.onDone(j, created)
}

// send prepares a draft and sends it to the coordinator. It returns the job, if one was created, and a message with
// the decision or the error.
func send(ctx context.Context, coordinator *client.Client, draft client.Draft, m mode) (clientapi.Job, screen.Status) {
	prepared, err := coordinator.Prepare(ctx, draft)
	if err != nil {
		return clientapi.Job{}, screen.ErrorStatus(err)
	}
	var receipt clientapi.Receipt
	if m == submitJob {
		receipt, err = prepared.Submit(ctx)
	} else {
		receipt, err = client.Ask(ctx, coordinator, clientapi.Route, prepared.Submission)
	}
	if err != nil {
		return receipt.Job, screen.ErrorStatus(err)
	}
	status := screen.DecisionStatus(receipt.Decision)
	status.Text = text.Clean(strings.Join(append([]string{status.Text}, prepared.Notices...), ". "))
	return receipt.Job, status
}
