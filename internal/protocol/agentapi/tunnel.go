package agentapi

import (
	"context"
	"io"

	"hecate/internal/job"
	"hecate/internal/protocol/wire"
)

// The calls by which a job reaches its own queue. Together they carry one connection of package clientapi: the job
// calls CallQueue on its node, the agent names it in Report.Callers, and the coordinator calls AnswerJob.
const (
	// CallQueue carries bytes between a job and its coordinator. It fails with wire.Away if that is not connected.
	CallQueue = wire.Method[Tunnelled, []byte]("call-queue")
	// AnswerJob carries bytes between a coordinator and one caller.
	AnswerJob = wire.Method[Tunnelled, []byte]("answer-job")
)

// The variables that tell a job's hecate where it runs.
const (
	// ParentVariable holds the attempt's key, a colon and the root of the agent's state directory. The key is empty if
	// the job may not submit.
	ParentVariable = "HECATE_PARENT"
	// TreeVariable holds the root of the attempt's tree, if that is a copy and the job may submit.
	TreeVariable = "HECATE_TREE"
)

// Caller is a job that waits for its coordinator to answer.
type Caller struct {
	Key job.Key `cbor:"Key"`
	// Number tells the callers on a node apart.
	Number int64 `cbor:"Number,omitempty"`
}

// Tunnelled is a message to the agent. The first names the caller, and the others carry data.
type Tunnelled struct {
	Caller Caller `cbor:"Caller,omitzero"`
	Data   []byte `cbor:"Data,omitempty"`
}

// OpenTunnel begins a CallQueue or an AnswerJob, and returns it as a connection.
func OpenTunnel(
	ctx context.Context, method wire.Method[Tunnelled, []byte], agent *wire.Session, caller Caller,
) (io.ReadWriteCloser, error) {
	call, err := method.Open(ctx, agent, Tunnelled{Caller: caller})
	if err != nil {
		return nil, err
	}
	return &tunnel{call: call}, nil
}

type tunnel struct {
	call   *wire.Call[Tunnelled, []byte]
	unread []byte
}

func (t *tunnel) Read(p []byte) (n int, err error) {
	for len(t.unread) == 0 {
		if t.unread, err = t.call.Recv(); err != nil {
			return 0, err
		}
	}
	n = copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *tunnel) Write(p []byte) (int, error) {
	return wire.Writer(func(data []byte) error { return t.call.Send(Tunnelled{Data: data}) }).Write(p)
}

func (t *tunnel) Close() error {
	t.call.Close()
	return nil
}
