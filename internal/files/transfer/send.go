// Package transfer copies content from one machine to another: a job's files and datasets from a client to its queue
// and on to a node, and its checkpoints back. The receiver asks for what it lacks, and a transfer that is cut off
// resumes where it stopped.
package transfer

import (
	"bufio"
	"errors"
	"sync"

	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// pieceSize is the most content in one message, in bytes.
const pieceSize = 256 << 10

// errNotKept completes the receiver's message about a job's files.
var errNotKept = errors.New("they are no longer kept where it was submitted; submit it again")

// Call is the sender's end of a transfer.
type Call interface {
	Send(agentapi.Piece) error
	// Each passes on the receiver's requests until it has no more.
	Each(func([]agentapi.Want) error) error
	Close()
}

// Sent counts what the receiver asked for.
type Sent struct {
	Files int
	Bytes int64
}

// Send answers the receiver's requests until it ends the call, and closes the call. It sends only what a source offers.
func Send(call Call, progress *Meter, sources ...blob.Source) (sent Sent, err error) {
	out := bufio.NewWriterSize(wire.Writer(func(data []byte) error {
		progress.Add(int64(len(data)), 0)
		return call.Send(agentapi.Piece{Data: data})
	}), pieceSize)
	put := sparse.Sink(func(part sparse.Part) error {
		if _, err := out.Write(part.Data); err != nil || part.Hole == 0 {
			return err
		}
		if err := out.Flush(); err != nil {
			return err
		}
		progress.Add(part.Hole, 0)
		return call.Send(agentapi.Piece{Hole: part.Hole})
	})
	answer := func(wants []agentapi.Want) error {
		for _, want := range wants {
			if err := copyBlob(put.For(want.Holes), sources, want); err != nil {
				return err
			}
		}
		return out.Flush()
	}
	var writer sync.WaitGroup // it runs beside the reader, which must notice if the receiver gives up
	defer writer.Wait()
	defer call.Close()
	err = call.Each(func(wants []agentapi.Want) error {
		writer.Wait()
		sent.Files += len(wants)
		for _, want := range wants {
			progress.Add(want.Offset, want.Size)
			sent.Bytes += want.Size - want.Offset
		}
		writer.Go(func() {
			if err := answer(wants); err != nil {
				_ = call.Send(agentapi.Piece{Error: err.Error()})
			}
		})
		return nil
	})
	return sent, err
}

// copyBlob writes the wanted part of a blob.
func copyBlob(to sparse.Sink, sources []blob.Source, want agentapi.Want) error {
	if want.Offset < 0 {
		return errNotKept
	}
	for _, open := range sources {
		content, err := open(want.Blob)
		if errors.Is(err, blob.ErrNotOffered) {
			continue
		}
		if err != nil {
			return err
		}
		defer content.Close()
		return sparse.Read(content, want.Offset, want.Size, to)
	}
	return errNotKept
}
