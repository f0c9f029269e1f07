package client

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"

	"hecate/internal/files/blob"
	"hecate/internal/files/results"
	"hecate/internal/files/snapshot"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// Submit captures the job's files and submits the job. Once the request is sent, Submit waits for the answer even if
// ctx is cancelled: the coordinator may have stored the job, so the caller must learn its id.
func (p *Prepared) Submit(ctx context.Context) (clientapi.Receipt, error) {
	release, err := p.Capture(ctx)
	if err != nil {
		return clientapi.Receipt{}, err
	}
	defer release()
	if err := ctx.Err(); err != nil {
		return clientapi.Receipt{}, err
	}
	if p.Files.Remote() {
		return p.submitRemotely(ctx)
	}
	return Ask(context.WithoutCancel(ctx), p.client, clientapi.Submit, p.Submission)
}

func (p *Prepared) outbox() snapshot.Outbox {
	if p.Files.Remote() {
		return snapshot.UploadsOf(p.client.Home)
	}
	return snapshot.OutboxOf(p.client.Home)
}

// Capture copies the job's files into the outbox. No clean-up removes them until release is called.
func (p *Prepared) Capture(ctx context.Context) (release func(), err error) {
	if dir := p.options.Checkpoint; dir != "" && p.Files.Site.Shared { // elsewhere the node makes it
		if err := os.MkdirAll(filepath.Join(p.Files.Site.Path, dir), 0o777); err != nil {
			return nil, wire.Invalid.Errorf("--checkpoint: %v", err)
		}
	}
	release = func() {}
	if !p.plan.Empty() || p.Script != nil || p.options.Each != "" {
		release, err = p.outbox().Write(func(batch *blob.Batch) error { return p.store(ctx, batch) })
		if err != nil {
			return nil, err
		}
	}
	if len(p.options.Out) > 0 {
		results.LedgerOf(p.client.Home, p.Files.Root).Prune()
	}
	p.plan.HintOnce()
	return release, nil
}

// store adds the --each list, the script and the planned files to batch, and records their hashes in the submission.
func (p *Prepared) store(ctx context.Context, batch *blob.Batch) (err error) {
	if p.options.Each != "" {
		reader, writer := io.Pipe()
		defer reader.Close()
		go func() { writer.CloseWithError(wire.Invalid.Wrap(p.readList(writer))) }()
		p.Files.List, err = batch.Add(reader)
		if err != nil {
			return err
		}
	}
	if p.Script != nil {
		p.Files.Script, err = batch.Add(bytes.NewReader(p.script.Text))
		if err != nil {
			return err
		}
	}
	return p.plan.Store(ctx, batch)
}
