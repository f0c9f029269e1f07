package fetch

import (
	"context"

	"hecate/internal/files/sparse"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

// Node is the Source of a place's files on their node.
type Node struct {
	Session *wire.Session
	Place   job.Place
}

// List implements Source.
func (n Node) List(ctx context.Context, patterns []string, handle func([]workspace.File) error) error {
	return agentapi.Results.Each(ctx, n.Session, agentapi.ResultsRequest{Owner: n.Place.Owner, Patterns: patterns}, handle)
}

// Read implements Source.
func (n Node) Read(ctx context.Context, file workspace.File, offset int64, to sparse.Sink) error {
	request := agentapi.FetchRequest{Owner: n.Place.Owner, File: file, Offset: offset, Holes: true}
	return agentapi.Fetch.Each(ctx, n.Session, request, to)
}

// Acknowledge implements Source.
func (n Node) Acknowledge(ctx context.Context, files []workspace.File) {
	receipt := agentapi.Receipt{Owner: n.Place.Owner, Files: files, Last: n.Place.Pending, SettlesItself: true}
	_, _ = agentapi.Fetched.Ask(ctx, n.Session, receipt)
}
