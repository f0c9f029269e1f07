package coordinator

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/jsonout"
)

const (
	notifyTimeout = 30 * time.Second
	// maxQueuedNotices bounds each of the notifier's queues.
	maxQueuedNotices = 1000
)

// notifier runs the table's notify command for each notice. Findings and jobs each have their own queue and goroutine,
// so that a flood of ended jobs does not delay an alert.
type notifier struct {
	loop           *loop
	findings, jobs chan notification
}

// notification is a notice, with the command to pass it to.
type notification struct {
	command string
	notice  clientapi.Notice
}

func newNotifier(l *loop) *notifier {
	return &notifier{
		loop: l, findings: make(chan notification, maxQueuedNotices), jobs: make(chan notification, maxQueuedNotices),
	}
}

func (n *notifier) start() {
	n.loop.spawn(func() { n.deliver(n.findings) })
	n.loop.spawn(func() { n.deliver(n.jobs) })
}

// enqueue adds a notification to its queue. If that is full, it drops the notification and reports a failure.
func (n *notifier) enqueue(s *state.State, item notification) {
	queue := n.findings
	if item.notice.Job != nil {
		queue = n.jobs
	}
	select {
	case queue <- item:
	default:
		s.Health.Notified(fmt.Sprintf("it is too slow: %d notices wait, and later ones are dropped", maxQueuedNotices))
	}
}

// deliver runs the command for each notification in a queue, in order, until the coordinator stops.
func (n *notifier) deliver(queue <-chan notification) {
	for {
		select {
		case <-n.loop.ctx.Done():
			return
		case item := <-queue:
			failure := item.run(n.loop.ctx)
			if failure != "" {
				slog.Warn("the notify command failed", "cause", failure)
			}
			n.loop.post(func(s *state.State) { s.Health.Notified(failure) })
		}
	}
}

// run runs the command with the notice on its standard input. It returns how the command failed, or "".
func (n notification) run(ctx context.Context) (failure string) {
	line, err := json.Marshal(jsonout.NoticeOf(n.notice))
	if err != nil {
		return err.Error()
	}
	_, err = shellLine{line: n.command, stdin: append(line, '\n'), timeout: notifyTimeout}.run(ctx)
	return errorText(err)
}
