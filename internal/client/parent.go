package client

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"hecate/internal/files/snapshot"
	"hecate/internal/files/workspace"
	"hecate/internal/host/daemon"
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

// findTree returns the top of the tree that a job which starts in dir is sent with by default: a git work tree or,
// for a job's child, that job's own copy of one.
func (p *Prepared) findTree(dir string) (root string, found bool) {
	root, found = snapshot.GitRoot(dir)
	if found && root != p.client.Home.Machine { // that .git only keeps a job's git from looking further up
		return root, true
	}
	if tree := os.Getenv(agentapi.TreeVariable); tree != "" {
		tree, _ = filepath.EvalSymlinks(tree)
		if _, inside := resolveWithin(tree, dir); inside {
			return tree, true
		}
	}
	return "", false
}

// dropKept removes from a job's own tree the directories that its workspace keeps between jobs, which git would have
// ignored.
func (p *Prepared) dropKept() {
	if p.client.Queue.Parent != nil && p.tree.Git.Commit == "" && os.Getenv(agentapi.TreeVariable) != "" {
		kept := p.Files.Kept(p.options.Keep)
		maps.DeleteFunc(p.tree.Files, func(path string, _ snapshot.File) bool { return workspace.Keeps(kept, path) })
	}
}
