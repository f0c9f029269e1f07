package agentapi

import (
	"errors"
	"time"

	"hecate/internal/job"
	"hecate/internal/job/joblog"
)

// What a coordinator takes from a peer, which is far beyond what any honest one sends.
const (
	// mostInReport bounds a report's bytes, but for the ends of logs.
	mostInReport = 512 << 10
	mostSlots    = 1 << 16
	mostTime     = 10 * 365 * 24 * time.Hour
)

var errBounds = errors.New("its agent reported what cannot be true")

// Check refuses a report, of that many bytes, that would cost its coordinator too much to believe.
func (r Report) Check(size int) error {
	ok := r.Facts == nil || within(r.Facts.Host.Cores, mostSlots) && (r.Facts.Profile == nil || r.Facts.Profile.LatencyMS.Value >= 0)
	for _, s := range r.Statuses {
		for _, chunk := range s.Tail {
			size, ok = size-len(chunk.Data)-tailOverhead, ok && within(chunk.Offset, 1<<60)
		}
		ok = ok && (s.NoRoom == nil || within(s.NoRoom.Needed, 1<<60) && within(s.NoRoom.Free, 1<<60))
		ok = ok && len(s.Tail) <= joblog.TailChunks && within(s.LogSize, 1<<60) && within(s.Elapsed, mostTime) && (s.Result == nil || within(s.Result.Work, mostTime))
	}
	if r.Others != nil {
		for _, hold := range *r.Others {
			ok = ok && plausible(hold.Claim) && within(hold.Elapsed, mostTime)
		}
	}
	if !ok || size > mostInReport {
		return errBounds
	}
	return nil
}

// tailOverhead is the most that a chunk takes besides its data.
const tailOverhead = 40

func plausible(c job.Claim) bool {
	return within(c.Slots, mostSlots) && within(c.Memory, 1<<50) && within(c.VRAM, 1<<50) && c.Time >= 0
}

func within[T int | int64 | time.Duration](value, most T) bool { return value >= 0 && value <= most }
