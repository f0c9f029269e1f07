package agent

import (
	"context"
	"errors"
	"io"
	"slices"

	"hecate/internal/files/blob"
	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// filesPerMessage keeps a list of results within a frame.
const filesPerMessage = 2000

func (st *storage) listResults(
	_ context.Context, r agentapi.ResultsRequest, stream wire.Stream[agentapi.ResultsRequest, []workspace.File],
) error {
	for batch := range slices.Chunk(st.areasOf(r.Owner).List(r.Owner, r.Patterns), filesPerMessage) {
		if err := stream.Send(batch); err != nil {
			return err
		}
	}
	return nil
}

// sendResult streams a file up to its listed size. The file may grow meanwhile, but must not be rewritten.
func (st *storage) sendResult(
	_ context.Context, r agentapi.FetchRequest, stream wire.Stream[agentapi.FetchRequest, sparse.Part],
) error {
	file, err := st.areasOf(r.Owner).Open(r.Owner, r.File)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	err = sparse.Read(file, r.Offset, r.File.Stamp.Size, sparse.Sink(stream.Send).For(r.Holes))
	if err != nil && !errors.Is(err, io.EOF) { // a file that has shrunk is reported below
		return err
	}
	after, err := file.Stat()
	if err != nil || after.Size() <= before.Size() && blob.StampOf(after) != blob.StampOf(before) {
		return errors.New("it was rewritten while it was fetched")
	}
	return nil
}

// fetched records that a coordinator has received files.
func (st *storage) fetched(_ context.Context, r agentapi.Receipt) (wire.None, error) {
	if r.Last && !r.SettlesItself && !st.Busy(r.Owner) {
		st.owed.settle(r.Owner)
	}
	return wire.None{}, st.areasOf(r.Owner).Fetched(r.Owner, r.Files, r.Last)
}
