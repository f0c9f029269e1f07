package jobs

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// MustBeReachable requires a job that a shell or a port can reach.
func MustBeReachable(j clientapi.Job) string {
	switch {
	case j.Tasks != nil:
		return label(j) + " is an array; enter lists its tasks"
	case j.Executor == route.Slurm:
		return label(j) + " runs on a cluster's compute node, where hecate has no agent"
	}
	return MustBeRunning(j)
}

// Enter hands the terminal to a shell in a job's directory and environment.
func Enter(h screen.Host, j clientapi.Job) {
	h.Suspend(func(ctx context.Context, coordinator *client.Client) error {
		_, err := coordinator.Enter(ctx, j.Ref, client.Visit{Stdout: os.Stdout, Stderr: os.Stderr})
		if errors.Is(err, client.ErrLeft) {
			return nil
		}
		return err
	}, "back from the shell in "+label(j))
}

// Forwards holds the ports that the console forwards, until it quits. The zero value has none.
type Forwards struct {
	byJob map[job.Ref]*forward
}

type forward struct {
	// urls is empty until the ports are open.
	urls string
	stop context.CancelFunc
}

// Toggle stops forwarding a job's ports, or starts to. It asks which, if the job has no --port.
func (f *Forwards) Toggle(h screen.Host, j clientapi.Job) {
	switch open := f.byJob[j.Ref]; {
	case open != nil:
		open.stop()
		delete(f.byJob, j.Ref)
		screen.Say(h, style.Plain, "stopped forwarding "+cmp.Or(open.urls, label(j)))
	case len(j.Ports) > 0:
		f.start(h, j, j.Ports)
	default:
		dialog.OpenPrompt(h, dialog.PromptOptions{
			Label: "port of " + label(j), Placeholder: "REMOTE or LOCAL:REMOTE",
			OnAccept: func(typed string) {
				if port, err := job.ParsePort(typed); err != nil {
					screen.Fail(h, err)
				} else {
					f.start(h, j, []job.Port{port})
				}
			},
		})
	}
}

func (f *Forwards) start(h screen.Host, j clientapi.Job, ports []job.Port) {
	stopped, stop := context.WithCancel(context.Background())
	open := &forward{stop: stop}
	if f.byJob == nil {
		f.byJob = map[job.Ref]*forward{}
	}
	f.byJob[j.Ref] = open
	h.Go(func(ctx context.Context, coordinator *client.Client) func() {
		defer stop()
		defer context.AfterFunc(ctx, stop)()
		_, err := coordinator.Forward(stopped, j.Ref, ports, func(_ clientapi.Job, all []client.Forwarded) {
			var urls []string
			for _, forwarded := range all {
				urls = append(urls, forwarded.URL)
			}
			h.Post(func() {
				open.urls = strings.Join(urls, " ")
				h.SetStatus(screen.Status{Text: label(j) + " is at " + open.urls + " until p or quit",
					Style: style.Plain, Sticky: true})
			})
		})
		return func() {
			if f.byJob[j.Ref] == open {
				delete(f.byJob, j.Ref)
				screen.Report(h, err, label(j)+" has ended, and so has "+open.urls)
			}
		}
	})
}

// URLs returns where a job's ports are forwarded to, or "".
func (f *Forwards) URLs(ref job.Ref) string {
	if open := f.byJob[ref]; open != nil {
		return open.urls
	}
	return ""
}
