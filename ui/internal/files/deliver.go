package files

import (
	"context"
	"fmt"
	"strings"

	"hecate/internal/client"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

// DeliverHeld writes the results that a server holds for this machine, each time that wake signals, until ctx ends.
// It runs outside the console's goroutine.
func DeliverHeld(ctx context.Context, h screen.Host, coordinator *client.Client, wake <-chan struct{}) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-wake:
		}
		ids, _ := coordinator.Unclaimed(ctx) // the console shows a lost link, and wakes this again when it is back
		for _, id := range ids {
			deliver(ctx, h, coordinator, id)
		}
	}
}

func deliver(ctx context.Context, h screen.Host, coordinator *client.Client, id job.ID) {
	results := "the results of job " + id.String()
	j, err := coordinator.Deliver(ctx, id.Ref(), func(t clientapi.Transfer) {
		h.Post(func() { screen.Say(h, style.Plain, "fetching "+results+": "+t.String()) })
	})
	if err == nil && j.ResultsWaiting {
		err = fmt.Errorf("job %s: %s", id, strings.Join(j.Notes, "; "))
	}
	if ctx.Err() == nil {
		arrived := strings.Join(append([]string{results + " have arrived"}, j.Notes...), "; ")
		h.Post(func() { screen.Report(h, err, arrived) })
	}
}
