package ui

import (
	"errors"
	"io"
	"os"
	"strconv"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/route"
)

// jobScreen is a screen that is about one job.
type jobScreen interface{ job() clientapi.Job }

// job returns the job that keys act on.
func (c *console) job() (clientapi.Job, bool) {
	if s, ok := c.top().(jobScreen); ok {
		return s.job(), true
	}
	return c.jobs.current()
}

// unlessJob makes a binding's condition from a test of the job.
func unlessJob(hindrance func(clientapi.Job) string) func(*console) string {
	return func(c *console) string {
		j, ok := c.job()
		if !ok {
			return "there is no job here; s submits one"
		} else if why := hindrance(j); why != "" {
			return "job " + j.Ref.String() + " " + why
		}
		return ""
	}
}

func when(holds bool, words string) string {
	if holds {
		return words
	}
	return ""
}

var (
	noJob        = unlessJob(func(clientapi.Job) string { return "" })
	jobEnded     = unlessJob(func(j clientapi.Job) string { return when(j.State.Ended(), "has already ended") })
	jobNotEnded  = unlessJob(func(j clientapi.Job) string { return when(!j.State.Ended(), "is still "+string(j.State)) })
	jobNotQueued = unlessJob(func(j clientapi.Job) string {
		return when(j.State != job.Queued && (j.Tasks == nil || j.State.Ended()), "is not queued")
	})

	notAttachable = unlessJob(func(j clientapi.Job) string {
		if j.Executor == route.Slurm {
			return "is a Slurm batch job, and those have no terminal; l shows its log"
		} else if j.State != job.Running {
			return "is not running; to add a node, tab goes to the nodes"
		}
		return when(j.Executor != route.Tmux, "has no terminal, as it does not run in tmux; l shows its log")
	})
)

// takeover runs while the console has let go of the terminal.
type takeover func() error

func (t takeover) Run() error        { return t() }
func (takeover) SetStdin(io.Reader)  {}
func (takeover) SetStdout(io.Writer) {}
func (takeover) SetStderr(io.Writer) {}

// handOver gives run the terminal, and says afterwards how that went.
func (c *console) handOver(run takeover, success string) tea.Cmd {
	return tea.Exec(takeover(func() error {
		c.terminal.Leave()
		return errors.Join(run(), c.terminal.Enter())
	}), func(err error) tea.Msg { return c.outcomeOf(err, success) })
}

// outcomeOf shows an error, or else the words for success.
func (c *console) outcomeOf(err error, success string) result {
	return func() tea.Cmd {
		if c.say(plain, success); err != nil {
			c.fail(err)
		}
		return nil
	}
}

func (c *console) attach() tea.Cmd {
	j, _ := c.job()
	return c.handOver(func() error { return c.client.Attach(c.ctx, j.Ref) }, "back from job "+j.Ref.String())
}

func (c *console) askCancel() {
	j, _ := c.job()
	c.askWhether("Cancel job "+j.Ref.String()+"?", func() tea.Cmd {
		return act(c, clientapi.Cancel, []job.Ref{j.Ref}, func([]clientapi.Job) { c.say(plain, "cancelled job "+j.Ref.String()) })
	}, j.Name+" is "+string(j.State)+when(j.Node != "", " on "+j.Node)+".")
}

func (c *console) retry() tea.Cmd {
	j, _ := c.job()
	return act(c, clientapi.Retry, clientapi.Amendment{Ref: j.Ref, Env: os.Environ()}, func(receipt clientapi.Receipt) {
		c.status = outcome(receipt, nil)
		c.jobs.cursor.choose(j.Ref.Job)
	})
}

func reprioritise(by int) func(*console) tea.Cmd {
	return func(c *console) tea.Cmd {
		j, _ := c.job()
		priority := j.Priority + by
		if row := c.swarm.jobs[j.Ref.Job]; row != nil { // so that a second press need not wait for the first
			priority = row.Priority + by
			row.Priority = priority
		}
		c.jobs.cursor.choose(j.Ref.Job)
		amendment := clientapi.Amendment{Ref: j.Ref.Job.Ref(), Flags: []route.Setting{{Key: "priority", Value: strconv.Itoa(priority)}}}
		return c.inTurn(act(c, clientapi.Amend, amendment, func(r clientapi.Receipt) {
			c.say(plain, "job "+j.Ref.String()+" has priority "+strconv.Itoa(r.Job.Priority))
		}))
	}
}

// inTurn makes a command wait for the one that was passed to it before.
func (c *console) inTurn(cmd tea.Cmd) tea.Cmd {
	before, done := c.lastInTurn, make(chan struct{})
	c.lastInTurn = done
	return func() tea.Msg {
		defer close(done)
		if before != nil {
			<-before
		}
		return cmd()
	}
}
