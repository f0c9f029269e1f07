package client

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"hecate/internal/gang"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
)

// AllRanks selects the output of every rank.
const AllRanks = -1

// maxHeldLine is the longest part of a line that is held back, so that the lines of different ranks do not mix.
const maxHeldLine = 64 << 10

// LogOf is Log for any job. It merges the output of a gang's parts line by line, or selects one rank's. Without Follow, the
// parts come one after the other. The chunks of a gang have no offsets.
func (c *Client) LogOf(
	ctx context.Context, g clientapi.Gang, rank int, request clientapi.LogRequest, handle func(clientapi.LogPart) error,
) error {
	if g.Size <= 1 && !g.MPI {
		return c.Log(ctx, request, handle)
	}
	var handling sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	if !request.Follow {
		group.SetLimit(1)
	}
	for part := range max(1, g.Size) {
		if rank != AllRanks && !g.MPI && part != rank {
			continue
		}
		request := request
		request.Part = part
		lines := lineCutter{mpi: g.MPI, rank: rank, handle: func(lines clientapi.LogPart) error {
			handling.Lock()
			defer handling.Unlock()
			return handle(lines)
		}}
		group.Go(func() error { return cmp.Or(c.Log(ctx, request, lines.add), lines.flush()) })
	}
	return group.Wait()
}

// lineCutter passes on one part's output in whole lines. For MPI it removes the ranks' tags, and the lines of other ranks.
type lineCutter struct {
	mpi     bool
	rank    int
	handle  func(clientapi.LogPart) error
	attempt int
	// held has the unfinished lines of stdout and stderr, by joblog.Chunk.Stderr.
	held map[bool][]byte
}

func (l *lineCutter) add(part clientapi.LogPart) error {
	if part.Attempt != l.attempt {
		if err := l.flush(); err != nil {
			return err
		}
		l.attempt = part.Attempt
	}
	whole := clientapi.LogPart{Attempt: part.Attempt, Notice: part.Notice}
	for _, chunk := range part.Chunks {
		data := slices.Concat(l.held[chunk.Stderr], chunk.Data)
		end := bytes.LastIndexAny(data, "\r\n") + 1
		if len(data)-end > maxHeldLine {
			end = len(data)
		}
		l.held[chunk.Stderr] = data[end:]
		lines := slices.Clip(data[:end]) // the handler may release them, and must not release what is held
		whole.Chunks = append(whole.Chunks, joblog.Chunk{Stderr: chunk.Stderr, Data: l.selected(lines)})
	}
	return l.handle(whole)
}

func (l *lineCutter) flush() error {
	rest := clientapi.LogPart{Attempt: l.attempt}
	for stderr, data := range l.held {
		rest.Chunks = append(rest.Chunks, joblog.Chunk{Stderr: stderr, Data: l.selected(data)})
	}
	if l.held = map[bool][]byte{}; rest.Chunks == nil {
		return nil
	}
	return l.handle(rest)
}

func (l *lineCutter) selected(lines []byte) (kept []byte) {
	if !l.mpi {
		return lines
	}
	for line := range bytes.Lines(lines) {
		for rank, piece := range gang.SplitTags(line) {
			if l.rank == AllRanks || l.rank == rank {
				kept = append(kept, piece...)
			}
		}
	}
	return kept
}
