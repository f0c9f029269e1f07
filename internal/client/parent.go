package client

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/host/daemon"
	"hecate/internal/host/proc"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// enclosingJob reads the variable that an agent gives a job. inJob is false outside a job, and also in a job that has
// chosen a queue or a state directory of its own.
func enclosingJob() (attempt, agentRoot string, inJob bool) {
	attempt, agentRoot, inJob = strings.Cut(os.Getenv(agentapi.ParentVariable), ":")
	if own := os.Getenv("HECATE_HOME"); own != "" {
		resolved, _ := filepath.EvalSymlinks(own)
		inJob = inJob && resolved == agentRoot
	}
	return attempt, agentRoot, inJob && os.Getenv("HECATE_QUEUE") == ""
}

// OutsideJob returns an error if this process belongs to a job. Such a process must leave its node's daemons alone.
func OutsideJob() error {
	if _, _, inJob := enclosingJob(); inJob {
		return wire.Invalid.Errorf("this runs inside job %s, which can use only its own queue, "+
			"and must leave its node's hecate alone", os.Getenv("HECATE_JOB_ID"))
	}
	return nil
}

// checkNotStray keeps a job that has cleared its environment from starting a queue that nobody sees.
func checkNotStray() error {
	if os.Getenv("HECATE_QUEUE")+os.Getenv("HECATE_HOME") == "" && proc.AncestorHas(agentapi.ParentVariable) {
		return wire.Invalid.Errorf("this runs inside a job, but without the job's %s and %s, which lead to its queue; "+
			"pass those variables on", agentapi.ParentVariable, agentapi.TreeVariable)
	}
	return nil
}

// queueOfJob returns the queue of the enclosing job, or the reason why that job may not use it.
func queueOfJob(attempt string) (Queue, error) {
	key, maySubmit := job.ParseKey(attempt)
	if !maySubmit {
		return Queue{}, wire.Invalid.Errorf("this runs inside job %s, which may not use its queue; "+
			"submit that job with --may-submit", os.Getenv("HECATE_JOB_ID"))
	}
	return Queue{Parent: &key}, nil
}

// dialParentsQueue reaches the queue of the job that this process belongs to. It waits while that is away, as nobody
// is there to try again.
func (c *Client) dialParentsQueue(ctx context.Context) (session *wire.Session, err error) {
	err = c.retryOnDisconnect(ctx, func() error {
		session, err = c.callThroughAgent(ctx)
		return err
	})
	return session, err
}

func (c *Client) callThroughAgent(ctx context.Context) (*wire.Session, error) {
	agent, err := daemon.Daemon{Name: daemon.Agent, Home: c.Home}.Dial(ctx)
	if err != nil {
		return nil, wire.Away.Errorf("the queue cannot be reached: %v", err)
	}
	caller := agentapi.Caller{Key: *c.Queue.Parent}
	tunnel, err := agentapi.OpenTunnel(context.WithoutCancel(ctx), agentapi.CallQueue, agent, caller)
	var session *wire.Session
	if err == nil {
		session, err = wire.Connect(ctx, tunnel)
	}
	if errors.Is(err, io.EOF) {
		err = wire.ErrBroken
	}
	if err != nil {
		agent.Close()
		return nil, err
	}
	go func() {
		<-session.Done()
		agent.Close()
	}()
	return session, nil
}
