package client

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/host/environ"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
	"hecate/route"
)

func TestSubmissionThatIsCutOffIsRepeatedWithItsToken(t *testing.T) {
	var server wire.Server
	var c *Client
	got := make(chan clientapi.Submission, 2)
	clientapi.Submit.Answer(&server, func(ctx context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
		if got <- sub; len(got) == 1 {
			c.Close()
			<-ctx.Done()
		}
		return clientapi.Receipt{Job: clientapi.Job{Ref: job.ID(7).Ref()}}, nil
	})
	c = newClientOf(t, "server", &server)
	t.Setenv("WANTED", "yes")
	flags := []route.Setting{{Key: "env", Value: "WANTED"}}
	prepared, err := c.Prepare(t.Context(), Draft{Argv: []string{"true"}, Flags: flags})
	check(t, err)
	receipt, err := prepared.Submit(t.Context())
	check(t, err)
	first, second := <-got, <-got
	if receipt.Job.Ref.Job != 7 || first.Token == "" || first.Token != second.Token {
		t.Errorf("got job %s, after the tokens %q and %q", receipt.Job.Ref, first.Token, second.Token)
	}
	if !slices.Equal(second.Env, environ.Env{"WANTED=yes"}) {
		t.Errorf("the server was sent the variables %q", second.Env)
	}
}

// servePlace makes a server offer one place with the given files, each of which holds "x". It returns the channel that
// gets the client's outcome.
func servePlace(server *wire.Server, place *clientapi.Collection, files []workspace.File) <-chan clientapi.Collected {
	clientapi.Places.Answer(server, func(context.Context, clientapi.GetRequest) (clientapi.Collection, error) {
		return *place, nil
	})
	clientapi.ListFiles.Answer(server, func(context.Context, clientapi.FileRequest) ([]workspace.File, error) {
		return files, nil
	})
	clientapi.ReadFile.Answer(server, func(context.Context, clientapi.FileRequest) (sparse.Part, error) {
		return sparse.Part{Data: []byte("x")}, nil
	})
	clientapi.StartedWith.Answer(server, func(context.Context, job.ID) ([]blob.Entry, error) { return nil, nil })
	clientapi.Follow.Answer(server, func(context.Context, job.Ref) (clientapi.Job, error) { return clientapi.Job{}, nil })
	outcomes := make(chan clientapi.Collected, 10)
	clientapi.Received.Answer(server, func(_ context.Context, r clientapi.FileReceipt) (wire.None, error) {
		outcomes <- *r.Outcome
		return wire.None{}, nil
	})
	return outcomes
}

func TestServerCannotWriteOutsideTheSubmitDirectory(t *testing.T) {
	var server wire.Server
	var place clientapi.Collection
	stamp := blob.Stamp{Size: 1, Mode: 0o600}
	outcomes := servePlace(&server, &place, []workspace.File{
		{Path: "result", Stamp: stamp}, {Path: "../escaped", Stamp: stamp}, {Path: ".git/hooks/escaped", Stamp: stamp},
		{Path: "up", Link: ".."},
	})
	c := newClientOf(t, "server", &server)
	prepared, err := c.Prepare(t.Context(), Draft{Argv: []string{"true"}, Flags: []route.Setting{{Key: "out", Value: "**"}}})
	check(t, err)
	honest, home := prepared.Files, os.Getenv("HOME")
	deliver := func(files jobspec.Files, node string) error {
		request := &jobspec.Request{Options: prepared.options, Payload: jobspec.Payload{Files: files}}
		place = clientapi.Collection{Job: 1, Request: request, Part: clientapi.Held, Place: job.Place{Node: node}}
		_, err := c.Deliver(t.Context(), job.ID(1).Ref(), func(clientapi.Transfer) {})
		return err
	}

	elsewhere := honest
	elsewhere.Root, elsewhere.RootInode = home, blob.Inode(home)
	check(t, deliver(elsewhere, "node"))
	if outcome := <-outcomes; outcome.Arrived > 0 || outcome.Trouble == "" {
		t.Errorf("with a forged directory, the outcome is %+v", outcome)
	}
	if deliver(honest, "x/../../y") == nil {
		t.Error("a path passed for a node's name")
	}
	check(t, deliver(honest, "node"))

	var written []string
	for _, pattern := range []string{"*", "project/*"} {
		found, _ := fs.Glob(os.DirFS(home), pattern)
		written = append(written, found...)
	}
	if want := []string{"project", "project/result", "state"}; !slices.Equal(slices.Sorted(slices.Values(written)), want) {
		t.Errorf("the home holds %q, want %q", written, want)
	}
}

func TestServersTableCannotAskForKeys(t *testing.T) {
	c := newClientOf(t, "server", &wire.Server{})
	key := filepath.Join(os.Getenv("HOME"), ".ssh", "id_ed25519")
	check(t, os.MkdirAll(filepath.Dir(key), 0o700))
	check(t, os.WriteFile(key, nil, 0o600))
	for _, options := range []route.Options{{In: []string{key}}, {In: []string{"../.ssh"}}, {Each: key}} {
		if (&Prepared{client: c, options: options}).checkTableInputs() == nil {
			t.Errorf("the table may ask for %+v", options)
		}
	}
	typed := &Prepared{client: c, options: route.Options{In: []string{key}}}
	typed.Flags = []route.Setting{{Key: "in", Value: key}}
	check(t, typed.checkTableInputs())
}

func TestClientTellsTheTimeByTheServersClock(t *testing.T) {
	c := newClientOf(t, "server", &wire.Server{})
	_, err := c.Session(t.Context())
	check(t, err)
	if now := c.Now(); now.Before(coordinatorTime) || now.Month() != coordinatorTime.Month() || now.Year() != 2001 {
		t.Errorf("the client says %v, and the server %v", now, coordinatorTime)
	}
}
