package client

import (
	"context"
	"errors"
	"reflect"
	"testing"

	"hecate/internal/files/blob"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

func TestSubmitAwaitsItsAnswerAfterAnInterrupt(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	var server wire.Server
	clientapi.Submit.Answer(&server, func(context.Context, clientapi.Submission) (clientapi.Receipt, error) {
		interrupt()
		return clientapi.Receipt{Job: clientapi.Job{Ref: job.ID(7).Ref()}}, nil
	})
	p, err := newClient(t, &server).Prepare(ctx, Draft{Argv: []string{"true"}})
	check(t, err)

	if receipt, err := p.Submit(ctx); err != nil || receipt.Job.Ref.Job != 7 {
		t.Errorf("interrupted during the call: got job %s, %v; want job 7", receipt.Job.Ref, err)
	}
	if _, err := p.Submit(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted before the call: got %v, want context.Canceled", err)
	}
}

func TestSubmitSendsTheCapturedFiles(t *testing.T) {
	var server wire.Server
	received := make(chan clientapi.Submission, 1)
	clientapi.Submit.Answer(&server, func(_ context.Context, sub clientapi.Submission) (clientapi.Receipt, error) {
		received <- sub
		return clientapi.Receipt{}, nil
	})
	c := newClient(t, &server)
	writeFiles(t, "job.sbatch", "#!/bin/sh\n", "list", "a\nb\n", "data", "12345")
	p := prepare(t, c, "workdir=none each=list in=data", "job.sbatch")
	if !reflect.ValueOf(p.Files.Bundle).IsZero() {
		t.Errorf("Prepare has already captured %+v", p.Files.Bundle)
	}

	_, err := p.Submit(t.Context())
	check(t, err)
	files := (<-received).Files
	var none blob.Bundle
	if files.Script == none.Script || files.List == none.List || files.Tree == none.Tree || files.Size != 5 {
		t.Errorf("got %+v, want a script, a list and a tree of 5 bytes", files)
	}
}
