package client

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

type logStream = wire.Stream[clientapi.LogRequest, clientapi.LogPart]

func logPart(offset int64, data string) clientapi.LogPart {
	return clientapi.LogPart{Attempt: 1, Chunks: []joblog.Chunk{{Offset: offset, Data: []byte(data)}}}
}

func TestTheSessionIsReusedUntilItBreaks(t *testing.T) {
	c := newClient(t, &wire.Server{})
	first, err := c.Session(t.Context())
	check(t, err)
	if types := c.Overview().Types; !slices.Equal(types, []string{"default"}) || c.Stopped() {
		t.Errorf("got types %q, stopped=%t", types, c.Stopped())
	}
	if again, err := c.Session(t.Context()); again != first || err != nil {
		t.Errorf("an open session was not reused: %v", err)
	}
	first.Close()
	if next, err := c.Session(t.Context()); next == first || err != nil {
		t.Errorf("a closed session was not replaced: %v", err)
	}
}

func TestAskSaysThatABrokenCallMayHaveHappened(t *testing.T) {
	var server wire.Server
	clients := make(chan *Client, 1)
	clientapi.Cancel.Answer(&server, func(context.Context, []job.Ref) ([]clientapi.Job, error) {
		(<-clients).Close()
		return nil, nil
	})
	c := newClient(t, &server)
	clients <- c
	_, err := Ask(t.Context(), c, clientapi.Cancel, nil)
	if !errors.Is(err, wire.ErrBroken) || !strings.Contains(err.Error(), "may or may not have happened") {
		t.Errorf("got %v", err)
	}
}

func TestLogResumesAfterABrokenConnection(t *testing.T) {
	const output = "abcdefgh"
	var server wire.Server
	clientapi.Log.Serve(&server, func(ctx context.Context, r clientapi.LogRequest, stream logStream) error {
		if r.Offset > 0 {
			return stream.Send(logPart(r.Offset, output[r.Offset:][:r.Limit]))
		}
		err := stream.Send(logPart(0, output[:2]))
		<-ctx.Done()
		return err
	})
	c := newClient(t, &server)
	var parts []string
	check(t, c.Log(t.Context(), clientapi.LogRequest{Limit: 5}, func(part clientapi.LogPart) error {
		parts = append(parts, string(part.Chunks[0].Data))
		if len(parts) == 1 {
			c.Close()
		}
		return nil
	}))
	if !slices.Equal(parts, []string{"ab", "cde"}) {
		t.Errorf("got %q", parts)
	}
}

func TestWaitReturnsTheLastState(t *testing.T) {
	var server wire.Server
	clientapi.Follow.Serve(&server, func(_ context.Context, ref job.Ref, s wire.Stream[job.Ref, clientapi.Job]) error {
		if err := s.Send(clientapi.Job{Ref: ref, State: job.Running}); err != nil {
			return err
		}
		return s.Send(clientapi.Job{Ref: ref, State: job.Done})
	})
	last, err := newClient(t, &server).Wait(t.Context(), job.ID(3).Ref())
	if err != nil || last.Ref.Job != 3 || last.State != job.Done {
		t.Errorf("got %+v, %v", last, err)
	}
}

func TestEndedBringsOnlyShortCompleteLogs(t *testing.T) {
	const short, long, partial, silent = 1, 2, 3, 4
	var server wire.Server
	clientapi.Ended.Answer(&server, func(context.Context, clientapi.EndedRequest) ([]clientapi.Job, error) {
		return []clientapi.Job{
			{Ref: job.Ref{Task: short}, LogSize: 2}, {Ref: job.Ref{Task: long}, LogSize: joblog.TailSize + 1},
			{Ref: job.Ref{Task: partial}, LogSize: 2}, {Ref: job.Ref{Task: silent}},
		}, nil
	})
	clientapi.Log.Answer(&server, func(_ context.Context, r clientapi.LogRequest) (clientapi.LogPart, error) {
		if r.Ref.Task == partial {
			return clientapi.LogPart{Notice: "the node is down"}, nil
		}
		return logPart(0, "hi"), nil
	})
	var logs []string
	collect := func(_ clientapi.Job, log []clientapi.LogPart) error {
		if log == nil {
			logs = append(logs, "none")
		} else {
			logs = append(logs, string(log[0].Chunks[0].Data))
		}
		return nil
	}
	check(t, newClient(t, &server).Ended(t.Context(), clientapi.EndedRequest{}, collect))
	if want := []string{"hi", "none", "none", "none"}; !slices.Equal(logs, want) {
		t.Errorf("got %q, want %q", logs, want)
	}
}

func TestExecHasADefaultTimeout(t *testing.T) {
	var server wire.Server
	timeouts := make(chan time.Duration, 1)
	clientapi.Exec.Answer(&server, func(_ context.Context, r clientapi.ExecRequest) (clientapi.Executed, error) {
		timeouts <- r.Timeout
		return clientapi.Executed{Node: "a"}, nil
	})
	answered := 0
	results, err := newClient(t, &server).Exec(t.Context(), clientapi.ExecRequest{}, func(n int) { answered = n })
	check(t, err)
	if timeout := <-timeouts; timeout != 30*time.Second || answered != 1 || results[0].Node != "a" {
		t.Errorf("got timeout %s, %d answered, results %+v", timeout, answered, results)
	}
}

func TestDiscoveryReadsTheEnvironment(t *testing.T) {
	for value, want := range map[string]bool{"": true, "ON": true, "off": false, "0": false} {
		t.Setenv("HECATE_DISCOVERY", value)
		if got, err := Discovery(); got != want || err != nil {
			t.Errorf("%q: got %t, %v", value, got, err)
		}
	}
	t.Setenv("HECATE_DISCOVERY", "maybe")
	if _, err := Discovery(); err == nil {
		t.Error("an unknown value was accepted")
	}
}
