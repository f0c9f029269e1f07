package agent

import (
	"context"
	"math"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
)

const (
	logBlock = 256 << 10
	// A followed log is polled often while it grows, and less often while it does not.
	minLogPoll = 5 * time.Millisecond
	maxLogPoll = 200 * time.Millisecond
)

// ended returns a channel that is closed once the attempt writes no more.
func (reg *registry) ended(key job.Key) <-chan struct{} {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if at := reg.attempts[key]; at != nil {
		return at.done
	}
	gone := make(chan struct{})
	close(gone)
	return gone
}

// sendLog streams part of an attempt's log. A negative offset counts from the end.
func (st *storage) sendLog(
	ctx context.Context, r agentapi.LogRequest, stream wire.Stream[agentapi.LogRequest, []joblog.Chunk],
) error {
	dir := st.dirOf(r.Key)
	offset, end := r.Offset, int64(math.MaxInt64)
	if offset < 0 {
		offset = max(0, joblog.Size(dir)+offset)
	}
	if !r.Follow {
		end = joblog.Size(dir)
	}
	if r.Limit > 0 {
		end = min(end, offset+r.Limit)
	}
	ended := st.ended(r.Key)
	last := !r.Follow // stop at the end of the log
	for pause := minLogPoll; ; {
		chunks, err := joblog.Read(dir, offset, min(logBlock, end-offset))
		switch {
		case err != nil:
			return err
		case len(chunks) > 0:
			if err := stream.Send(chunks); err != nil {
				return err
			}
			offset = chunks[len(chunks)-1].End()
			joblog.Release(chunks)
			pause = minLogPoll
			continue
		case last || offset >= end:
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ended:
			last = true
		case <-time.After(pause):
			pause = min(2*pause, maxLogPoll)
		}
	}
}
