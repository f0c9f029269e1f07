// Package transfer copies a job's content from one blob store to another: from a client to its queue, and from the queue
// to a node. The receiver asks for what it lacks, and a transfer that is cut off resumes where it stopped.
package transfer

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"hecate/internal/files/blob"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// errNotKept completes the receiver's message about a job's files.
var errNotKept = errors.New("they are no longer kept where it was submitted; submit it again")

// Call is the sender's end of a transfer.
type Call = wire.Call[agentapi.Piece, []agentapi.Want]

// Sent counts what the receiver asked for.
type Sent struct {
	Files int
	Bytes int64
}

// Send answers the receiver's requests until it ends the call, and closes the call. It sends no content
// but the bundle's.
func Send(call *Call, from blob.Store, bundle blob.Bundle, progress *Meter) (sent Sent, err error) {
	blobs := sync.OnceValue(func() map[blob.Blob]bool {
		listed, _ := from.Blobs(bundle) // what cannot be listed is not sent
		set := make(map[blob.Blob]bool, len(listed))
		for _, b := range listed {
			set[b] = true
		}
		return set
	})
	go blobs() // list them while the manifest is being sent
	out := bufio.NewWriterSize(wire.Writer(func(data []byte) error {
		progress.Add(int64(len(data)), 0)
		return call.Send(agentapi.Piece{Data: data})
	}), 64<<10)
	answer := func(wants []agentapi.Want) error {
		for _, want := range wants {
			if want.Blob != bundle.Tree && !blobs()[want.Blob] {
				return errNotKept
			}
			if err := copyBlob(out, from, want); err != nil {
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
func copyBlob(to io.Writer, from blob.Store, want agentapi.Want) error {
	if want.Offset < 0 {
		return errNotKept
	}
	file, err := os.Open(from.Path(want.Hash))
	if err != nil {
		return errNotKept
	}
	defer file.Close()
	if _, err := io.CopyN(to, io.NewSectionReader(file, want.Offset, want.Size), want.Size-want.Offset); err != nil {
		return fmt.Errorf("cannot read %s: %w", file.Name(), err)
	}
	return nil
}
