package coordinator

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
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
	receiver := &transfer.Receiver{
		Into: t.outbox.Store, Bundle: upload.Bundle, Copies: 1,
		Missing: func() ([]blob.Blob, error) { return t.outbox.Missing(upload.Project, upload.Bundle) },
		Heard:   func() { silence.Reset(uploadTimeout) },
	}
	err = receiver.Run(ctx, stream)
	for i := 0; i < len(upload.Data) && err == nil; i++ {
		err = t.receiveData(ctx, upload.Data[i], stream, silence)
	}
	switch {
	case errors.Is(err, context.Canceled):
		return wire.Lacking.Errorf("the job's files stopped arriving")
	case err != nil:
		return err
	}
	slog.Info("received files", "files", len(receiver.Received))
	return nil
}

// receiveData stores one dataset of an upload. silence runs only while the client is being waited for.
func (t *transfers) receiveData(ctx context.Context, set dataset.Set, stream transfer.Stream, silence *time.Timer) error {
	silence.Stop()
	unlock, err := t.uploads.LockContext(ctx, set.Key())
	if err != nil {
		return err
	}
	defer unlock()
	store := dataset.Uploaded(t.home)
	receiver := transfer.ForDataset(store, set)
	receiver.Heard = func() { silence.Reset(uploadTimeout) }
	receiver.Heard()
	if err := receiver.Run(ctx, stream); err != nil {
		return err
	}
	silence.Stop()
	return store.Build(set)
}

// sweepUploadedData deletes the uploaded datasets that no job needs: those that are outdated or a week old, or if
// thorough is set all of them. It does nothing while a submission is in progress.
func (t *transfers) sweepUploadedData(ctx context.Context, thorough bool) (freed int64) {
	maxAge := 7 * 24 * time.Hour
	if thorough {
		maxAge = 0
	}
	t.outbox.Alone(func() {
		needed, err := ask(ctx, t.loop, func(s *state.State) ([]dataset.Set, error) { return s.Files.UploadedData(), nil })
		if err == nil {
			freed = dataset.Uploaded(t.home).Sweep(maxAge, needed)
		}
	})
	return freed
}

// pinContent checks that the outbox has the content of a client's job, and keeps it there until release is called.
func (t *transfers) pinContent(files jobspec.Files) (release func(), err error) {
	if !files.Remote() || files.Bundle == (blob.Bundle{}) && len(files.Data) == 0 {
		return func() {}, nil
	}
	release, err = t.outbox.Pin()
	if err != nil {
		return nil, err
	}
	missing, err := t.outbox.Missing(files.Project(), files.Bundle)
	lacking := func(set dataset.Set) bool {
		defer t.uploads.Lock(set.Key())()
		store := dataset.Uploaded(t.home)
		store.DropAltered(set.Key()) // a job on this machine uses the store directly
		_, whole := store.Find(set)
		return !whole
	}
	if err == nil && (len(missing) > 0 || slices.ContainsFunc(files.SentData(), lacking)) {
		err = wire.Lacking.Errorf("the job's files have not reached the queue")
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
