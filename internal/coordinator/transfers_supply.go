package coordinator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// errNotKept completes the agent's message about a job's files.
var errNotKept = errors.New("they are no longer kept where it was submitted; submit it again")

// supply sends a node the content that it lacks for an attempt, and no other content. If the connection breaks, the
// node asks again.
func (t *transfers) supply(ctx context.Context, session *wire.Session, supply state.Supply) {
	call, err := agentapi.Supply.Open(ctx, session, agentapi.Piece{Key: supply.Key})
	if err != nil {
		return
	}
	defer call.Close()
	blobs := sync.OnceValue(func() map[blob.Blob]bool {
		listed, _ := t.outbox.Blobs(supply.Bundle) // what cannot be listed is not sent
		return setOf(listed)
	})
	go blobs() // list them while the manifest is being sent
	progress := newMeter(0, func(p clientapi.Transfer) {
		t.loop.post(func(s *state.State) { s.Files.Supplying(supply, p) })
	})
	out := bufio.NewWriterSize(wire.Writer(func(data []byte) error {
		progress.add(int64(len(data)), 0)
		return call.Send(agentapi.Piece{Data: data})
	}), 64<<10)

	files, sent := 0, int64(0)
	_ = call.Each(func(wants []agentapi.Want) error {
		files += len(wants)
		for _, want := range wants {
			progress.add(want.Offset, want.Size)
			sent += want.Size - want.Offset
		}
		for _, want := range wants {
			if want.Blob != supply.Bundle.Tree && !blobs()[want.Blob] {
				return call.Send(agentapi.Piece{Error: errNotKept.Error()})
			}
			if err := t.copyBlob(out, want); err != nil {
				return call.Send(agentapi.Piece{Error: err.Error()})
			}
		}
		return out.Flush()
	})
	slog.Info("sent files", "job", supply.Key.Ref.String(), "node", supply.Node, "files", files, "bytes", sent)
}

// copyBlob writes the wanted part of a blob in the outbox.
func (t *transfers) copyBlob(to io.Writer, want agentapi.Want) error {
	if want.Offset < 0 {
		return errNotKept
	}
	file, err := os.Open(t.outbox.Path(want.Hash))
	if err != nil {
		return errNotKept
	}
	defer file.Close()
	if _, err := io.CopyN(to, io.NewSectionReader(file, want.Offset, want.Size), want.Size-want.Offset); err != nil {
		return fmt.Errorf("cannot read %s: %w", file.Name(), err)
	}
	return nil
}

func setOf[K comparable](keys []K) map[K]bool {
	set := make(map[K]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}
