package agentapi

import (
	"errors"
	"math"
	"slices"
	"time"

	"hecate/internal/job/joblog"
	"hecate/internal/share"
)

// The limits on a report. They are far above anything that a correct agent sends.
const (
	// maxReportSize is in bytes, and does not count the tails of logs.
	maxReportSize = 512 << 10
	// chunkOverhead is the most bytes that a log chunk takes on the wire in addition to its data.
	chunkOverhead = 40

	maxSlots    = 1 << 16
	maxCards    = 1 << 10
	maxManifest = 256 << 20
	maxMemory   = 1 << 50
	maxBytes    = 1 << 60
	maxDuration = 10 * 365 * 24 * time.Hour
)

var errBounds = errors.New("its agent sent a report that is too large or has impossible values")

// Check rejects a report that is too large or has impossible values. size is the report's encoded size, in bytes.
func (r Report) Check(size int) error {
	for _, s := range r.Statuses {
		for _, chunk := range s.Tail {
			size -= len(chunk.Data) + chunkOverhead
		}
	}
	if size > maxReportSize ||
		r.Facts != nil && !r.Facts.plausible() ||
		!every(r.Statuses, Status.plausible) ||
		r.Others != nil && !every(*r.Others, Hold.plausible) ||
		r.Sharing != nil && !plausibleView(r.Sharing) {
		return errBounds
	}
	return nil
}

func (f *Facts) plausible() bool {
	return within(f.Host.Cores, maxSlots) && (f.Profile == nil || f.Profile.LatencyMS.Value >= 0)
}

func (s Status) plausible() bool {
	return len(s.Tail) <= joblog.TailChunks &&
		every(s.Tail, func(chunk joblog.Chunk) bool { return within(chunk.Offset, maxBytes) }) &&
		within(s.LogSize, maxBytes) && within(s.Whereabouts.Port, math.MaxUint16) &&
		within(s.Elapsed, maxDuration) && within(s.Setup, maxDuration) && within(s.CheckpointAge, maxDuration) &&
		(s.Checkpoint == nil || within(s.Checkpoint.Tree.Size, maxManifest) && within(s.Checkpoint.Bytes, maxBytes)) &&
		(s.GPU == nil || len(s.GPU.Cards) <= maxCards && within(s.GPU.Sampled, maxDuration)) &&
		(s.NoRoom == nil || within(s.NoRoom.Needed, maxBytes) && within(s.NoRoom.Free, maxBytes)) &&
		(s.Result == nil || within(s.Result.Work, maxDuration))
}

func (h Hold) plausible() bool {
	return within(h.Slots, maxSlots) && within(h.Memory, maxMemory) && within(h.VRAM, maxMemory) &&
		h.Time >= 0 && within(h.Elapsed, maxDuration)
}

func plausibleView(v *share.View) bool {
	return len(v.Ahead) <= 64 && len(v.Machine) <= 64 && every(v.Ahead, func(w share.Waiter) bool {
		return len(w.Demands) <= share.MaxDemands && every(w.Demands, func(d share.Demand) bool {
			return within(d.Cards, maxCards) && len(d.Usable) <= maxCards && within(d.Slots, maxSlots)
		})
	})
}

func within[T int | int64 | time.Duration](value, limit T) bool { return value >= 0 && value <= limit }

func every[T any](items []T, ok func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !ok(item) })
}
