package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/files/retention"
	"hecate/internal/files/sparse"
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
	// Unhashed is set if the tree's files are not named by their content, as in a dataset. They cannot be checked.
	Unhashed bool
	// Copies is how many times the disk must have room for the content.
	Copies int64
	// Heard, unless it is nil, is called whenever bytes arrive.
	Heard func()
	// Received lists the content that has arrived, in whole or in part.
	Received []blob.Hash
}

// ForDataset returns the receiver of a version of a dataset.
func ForDataset(store dataset.Store, set dataset.Set) *Receiver {
	return &Receiver{Into: store.Content, Bundle: set.Bundle(), Missing: store.Missing(set), Unhashed: true, Copies: 1}
}

// Run asks for missing content and stores it, in rounds, until nothing is missing. The content is then on disk.
func (r *Receiver) Run(ctx context.Context, stream Stream) error {
	return r.run(ctx, stream.Send, func() (agentapi.Piece, error) {
		select {
		case piece, open := <-stream.More:
			if !open {
				return piece, wire.ErrBroken
			}
			return piece, nil
		case <-ctx.Done():
			return agentapi.Piece{}, ctx.Err()
		}
	})
}

func (r *Receiver) run(ctx context.Context, ask func([]agentapi.Want) error, next func() (agentapi.Piece, error)) error {
	batch, err := r.Into.NewBatch(Label(r.Bundle))
	if err != nil {
		return err
	}
	pieces := &pieceReader{next: next, heard: r.Heard}
	for ctx.Err() == nil {
		wants, err := r.nextWants(batch)
		if err != nil || len(wants) == 0 {
			return err
		}
		if ask(wants) != nil {
			return wire.ErrBroken
		}
		for i := 0; i < len(wants) && err == nil; i++ {
			r.Received = append(r.Received, wants[i].Hash)
			err = r.receiveOne(ctx, batch, wants[i], pieces)
		}
		// What is complete is kept even after an error.
		if err := cmp.Or(err, batch.Commit()); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *Receiver) checks(b blob.Blob) bool { return !r.Unhashed || b == r.Bundle.Tree }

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
			offset := min(b.Size, batch.Received(b.Hash, r.checks(b)))
			wants = append(wants, agentapi.Want{Blob: b, Offset: offset, Holes: true})
			size -= wants[i].Offset
		}
	}
	return wants, retention.Require(r.Into.Dir, size)
}

func (r *Receiver) receiveOne(ctx context.Context, batch *blob.Batch, want agentapi.Want, from *pieceReader) error {
	incoming, err := batch.Resume(want.Blob, want.Offset, r.checks(want.Blob))
	if err != nil {
		return err
	}
	if err := from.copy(ctx, incoming.Put, want.Size-want.Offset); err != nil {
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
	next  func() (agentapi.Piece, error)
	heard func()
	// rest is the unread part of piece.
	piece wire.Bulk
	rest  []byte
}

// copy passes on the next size bytes.
func (r *pieceReader) copy(ctx context.Context, to sparse.Sink, size int64) error {
	for size > 0 {
		part, err := r.nextPart(size)
		if err == nil {
			err = to(part)
		}
		if err := cmp.Or(err, ctx.Err()); err != nil { // holes that have already arrived may take long to hash
			return err
		}
		size -= part.Len()
	}
	return nil
}

// nextPart returns at most limit bytes.
func (r *pieceReader) nextPart(limit int64) (part sparse.Part, err error) {
	if len(r.rest) == 0 {
		piece, err := r.next()
		if err != nil {
			return part, err
		}
		if piece.Error != "" {
			return part, errors.New(piece.Error)
		}
		r.piece.Release()
		if r.piece, r.rest = piece.Data, piece.Data; r.heard != nil {
			r.heard()
		}
		if part.Hole = piece.Hole; part.Hole > limit {
			return part, errors.New("a hole is longer than its file")
		}
	}
	n := min(limit, int64(len(r.rest)))
	part.Data, r.rest = r.rest[:n], r.rest[n:]
	return part, part.Check()
}
