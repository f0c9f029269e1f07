package transfer

import (
	"context"
	"io"

	"hecate/internal/files/blob"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// This file holds the two ends of a transfer in which the receiver makes the call.

// Pull is Run for a receiver that has made the call. It closes the call.
func (r *Receiver) Pull(ctx context.Context, call *wire.Call[agentapi.Pull, agentapi.Piece]) error {
	defer call.Close()
	ask := func(wants []agentapi.Want) error { return call.Send(agentapi.Pull{Wants: wants}) }
	return r.run(ctx, ask, func() (agentapi.Piece, error) {
		piece, err := call.Recv()
		if err == io.EOF { //nolint:errorlint // Recv returns it bare
			err = io.ErrUnexpectedEOF
		}
		return piece, err
	})
}

// AnswerPull is Send for a sender that has been called.
func AnswerPull(stream wire.Stream[agentapi.Pull, agentapi.Piece], source blob.Source) error {
	_, err := Send(pulled{stream}, NewMeter(0, nil), source)
	return err
}

type pulled struct {
	wire.Stream[agentapi.Pull, agentapi.Piece]
}

func (p pulled) Each(handle func([]agentapi.Want) error) error {
	for request := range p.More {
		if err := handle(request.Wants); err != nil {
			return err
		}
	}
	return nil
}

func (pulled) Close() {}
