package coordinator

import (
	"context"
	"fmt"
	"log/slog"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/files/transfer"
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// supply sends a node the content that it lacks for an attempt. If the connection breaks, the node asks again.
func (t *transfers) supply(ctx context.Context, session *wire.Session, supply state.Supply) {
	call, err := agentapi.Supply.Open(ctx, session, agentapi.Piece{Key: supply.Key})
	if err != nil {
		return
	}
	progress := transfer.NewMeter(0, func(p clientapi.Transfer) {
		t.loop.post(func(s *state.State) { s.Files.Supplying(supply, p) })
	})
	sent, _ := transfer.Send(call, progress, t.sourcesOf(supply)...)
	slog.Info("sent files", "job", supply.Key.Ref.String(), "node", supply.Node, "files", sent.Files, "bytes", sent.Bytes)
}

// sourcesOf returns all that may be sent for an attempt.
func (t *transfers) sourcesOf(supply state.Supply) []blob.Source {
	files := supply.Files
	sources := []blob.Source{
		t.outbox.Offering(files.Sent()), t.checkpointStore(supply.Key).Offering(blob.Bundle{Tree: supply.Checkpoint}),
	}
	for _, set := range files.SentData() {
		if files.Remote() { // its Source is a path on another machine
			sources = append(sources, dataset.Uploaded(t.home).Offering(set))
		} else {
			sources = append(sources, set.InPlace(t.manifestsOf(files)))
		}
	}
	return append(sources, goneData(files))
}

// goneData is the last source. It names a dataset whose manifest none of the others has.
func goneData(files jobspec.Files) blob.Source {
	return func(b blob.Blob) (blob.Content, error) {
		for _, set := range files.SentData() {
			if set.Tree == b {
				return nil, fmt.Errorf("the queue no longer keeps that version of its data %s; submit it again", set.Name)
			}
		}
		return nil, blob.ErrNotOffered
	}
}

// manifestsOf returns the store that has the manifests of a job's datasets.
func (t *transfers) manifestsOf(files jobspec.Files) blob.Store {
	if files.Remote() {
		return dataset.Uploaded(t.home).Content
	}
	return t.outbox.Store
}
