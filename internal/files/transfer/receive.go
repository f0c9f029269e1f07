package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"

	"hecate/internal/files/blob"
	"hecate/internal/files/retention"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// wantsPerMessage keeps a request within a frame.
const wantsPerMessage = 20000

// Stream is the receiver's end of a transfer.
type Stream = wire.Stream[agentapi.Piece, []agentapi.Want]

// Label names the partial files of a bundle's transfer. The caller must run one transfer at a time for each label.
func Label(bundle blob.Bundle) string { return statedir.Digest(fmt.Sprint(bundle)) }

// Receiver takes in one bundle.
type Receiver struct {
	Into   blob.Store
	Bundle blob.Bundle
	// Missing lists the content that has yet to arrive. The files of a tree are known only once its manifest has.
	Missing func() ([]blob.Blob, error)
	// Copies is how many times the disk must have room for the content.
	Copies int64
	// Heard, unless it is nil, is called whenever bytes arrive.
	Heard func()
	// Received lists the content that has arrived, in whole or in part.
	Received []blob.Hash
}

// Run asks for missing content and stores it, in rounds, until nothing is missing. The content is then on disk.
func (r *Receiver) Run(ctx context.Context, stream Stream) error {
	batch, err := r.Into.NewBatch(Label(r.Bundle))
	if err != nil {
		return err
	}
	pieces := &pieceReader{ctx: ctx, more: stream.More, heard: r.Heard}
	for {
		wants, err := r.nextWants(batch)
		if err != nil || len(wants) == 0 {
			return err
		}
		if stream.Send(wants) != nil {
			return wire.ErrBroken
		}
		for _, want := range wants {
			r.Received = append(r.Received, want.Hash)
			if err := receiveOne(batch, want, pieces); err != nil {
				return err
			}
		}
		if err := batch.Commit(); err != nil {
			return err
		}
	}
}

// nextWants returns the next part of the missing content. It fails if the disk cannot hold all of it.
func (r *Receiver) nextWants(batch *blob.Batch) (wants []agentapi.Want, err error) {
	missing, err := r.Missing()
	if err != nil || len(missing) == 0 {
		return nil, err
	}
	var size int64
	for i, b := range missing {
		size += r.Copies * b.Size
		if i < wantsPerMessage {
			wants = append(wants, agentapi.Want{Blob: b, Offset: min(b.Size, batch.Received(b.Hash))})
			size -= wants[i].Offset
		}
	}
	return wants, retention.Require(r.Into.Dir, size)
}

func receiveOne(batch *blob.Batch, want agentapi.Want, from io.Reader) error {
	incoming, err := batch.Resume(want.Blob)
	if err != nil {
		return err
	}
	if _, err := io.CopyN(incoming, from, want.Size-want.Offset); err != nil {
		incoming.Suspend()
		return err
	}
	if err := incoming.Finish(); want.Offset == 0 || !errors.Is(err, blob.ErrDamaged) {
		return err
	}
	return nil // a power cut damaged the part that was resumed; the next round asks for the blob again
}

// pieceReader joins pieces into one stream of bytes.
type pieceReader struct {
	ctx   context.Context
	more  <-chan agentapi.Piece
	heard func()
	rest  []byte
}

func (r *pieceReader) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		select {
		case piece, open := <-r.more:
			if !open {
				return 0, wire.ErrBroken
			}
			r.rest = piece.Data
			if piece.Error != "" {
				return 0, errors.New(piece.Error)
			}
			if r.heard != nil {
				r.heard()
			}
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
