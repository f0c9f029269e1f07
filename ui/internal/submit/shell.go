package submit

import (
	"context"
	"time"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/dialog"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// shellPatience is how long after the request a shell that starts takes over the terminal. After that, the user is
// probably doing something else.
const shellPatience = 5 * time.Second

// AskForShell asks for job flags, submits a shell, and calls started if that starts at once.
func AskForShell(h screen.Host, flags string, started func(clientapi.Job)) {
	dialog.OpenPrompt(h, dialog.PromptOptions{
		Label: "new shell, with the flags", Value: flags, Placeholder: "--gpus 1 --idle 30m",
		OnAccept: func(typed string) {
			settings, err := parseFlags(typed)
			if err != nil {
				AskForShell(h, typed, started)
				screen.Fail(h, err)
				return
			}
			draft := client.Draft{Shell: true}
			for _, setting := range settings {
				if setting.Key == typeField {
					draft.Type = setting.Value
				} else {
					draft.Flags = append(draft.Flags, setting)
				}
			}
			h.Go(func(ctx context.Context, coordinator *client.Client) func() {
				return startShell(ctx, coordinator, h, draft, started)
			})
		},
	})
}

func startShell(
	ctx context.Context, coordinator *client.Client, h screen.Host, draft client.Draft, started func(clientapi.Job),
) (apply func()) {
	j, status := send(ctx, coordinator, draft, submitJob)
	if j.State == "" || j.State.Ended() {
		return func() { h.SetStatus(status) }
	}
	h.Post(func() { h.SetStatus(status) })
	brief, cancel := context.WithTimeout(ctx, shellPatience)
	defer cancel()
	now, _ := coordinator.AwaitStart(brief, j.Ref, func(clientapi.Job) {})
	if now.State == job.Running {
		return func() { started(now) }
	}
	words := " has not started yet; a attaches to it once it runs"
	if now.State.Ended() {
		words = " " + now.State.Past() + ": " + text.Clean(now.Reason)
	}
	return func() { screen.Say(h, style.Plain, "the shell, job "+j.Ref.String()+","+words) }
}
