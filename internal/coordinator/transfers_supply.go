package coordinator

import (
	"context"
	"log/slog"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/transfer"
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
	sent, _ := transfer.Send(call, t.outbox.Store, supply.Bundle, progress)
	slog.Info("sent files", "job", supply.Key.Ref.String(), "node", supply.Node, "files", sent.Files, "bytes", sent.Bytes)
}
