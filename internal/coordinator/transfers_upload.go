package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"hecate/internal/files/blob"
	"hecate/internal/files/transfer"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// uploadTimeout is how long an upload may be silent. A client whose link was cut calls again long before the old
// connection is known to be dead, and must wait for its earlier call to end.
const uploadTimeout = 10 * time.Second

// receive stores the content that a client sends, and that the outbox lacks.
func (t *transfers) receive(ctx context.Context, first agentapi.Piece, stream transfer.Stream) error {
	if first.Upload == nil {
		return wire.Invalid.Errorf("the upload names no content")
	}
	upload := *first.Upload
	unlock, err := t.uploads.LockContext(ctx, transfer.Label(upload.Bundle))
	if err != nil {
		return err
	}
	defer unlock()
	release, err := t.outbox.Pin()
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(uploadTimeout, cancel)
	defer silence.Stop()
	receiver := transfer.Receiver{
		Into: t.outbox.Store, Bundle: upload.Bundle, Copies: 1,
		Missing: func() ([]blob.Blob, error) { return t.outbox.Missing(upload.Project, upload.Bundle) },
		Heard:   func() { silence.Reset(uploadTimeout) },
	}
	switch err := receiver.Run(ctx, stream); {
	case errors.Is(err, context.Canceled):
		return wire.Lacking.Errorf("the job's files stopped arriving")
	case err != nil:
		return err
	}
	slog.Info("received files", "files", len(receiver.Received))
	return nil
}

// pinContent checks that the outbox has the content of a client's job, and keeps it there until release is called.
func (t *transfers) pinContent(files jobspec.Files) (release func(), err error) {
	if !files.Remote() || files.Bundle == (blob.Bundle{}) {
		return func() {}, nil
	}
	release, err = t.outbox.Pin()
	if err != nil {
		return nil, err
	}
	missing, err := t.outbox.Missing(files.Project(), files.Bundle)
	if err == nil && len(missing) > 0 {
		err = wire.Lacking.Errorf("the job's files have not reached the queue")
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
