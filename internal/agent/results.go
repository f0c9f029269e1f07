package agent

import (
	"context"
	"errors"
	"io"
	"slices"

	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

func (a *agent) listResults(_ context.Context, r agentapi.ResultsRequest, stream wire.Stream[agentapi.ResultsRequest, []workspace.File]) error {
	for batch := range slices.Chunk(a.areasOf(r.Owner).List(r.Owner, r.Patterns), 2000) {
		if err := stream.Send(batch); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) sendResult(_ context.Context, r agentapi.FetchRequest, stream wire.Stream[agentapi.FetchRequest, []byte]) error {
	file, err := a.areasOf(r.Owner).Open(r.Owner, r.File)
	if err != nil {
		return err
	}
	defer file.Close()
	before, err := file.Stat()
	if err != nil {
		return err
	}
	if _, err := io.Copy(wire.Writer(stream.Send), io.NewSectionReader(file, r.Offset, r.File.Stamp.Size-r.Offset)); err != nil {
		return err
	}
	if after, err := file.Stat(); err != nil || after.Size() <= before.Size() && blob.StampOf(after) != blob.StampOf(before) {
		return errors.New("it was rewritten while it was fetched")
	}
	return nil
}

func (a *agent) fetched(_ context.Context, r agentapi.Receipt) (wire.None, error) {
	if r.Last && !r.SettlesItself && !a.Busy(r.Owner) {
		a.debts.settle(r.Owner)
	}
	return wire.None{}, a.areasOf(r.Owner).Fetched(r.Owner, r.Files, r.Last)
}
