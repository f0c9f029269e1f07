package state

import (
	"math/bits"
	"time"

	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/units"
	"hecate/route"
)

const (
	// shortageHold is how long a node gets no job as large as one that it had no room for.
	shortageHold = 30 * time.Second
	// shortageShown is how long the node's row mentions that, unless space is freed.
	shortageShown = 10 * time.Minute
)

// shortage records the last job that a node declined for lack of disk space. It is zero if there is none.
type shortage struct {
	retention.NoRoom
	job job.ID
	// bulk is the size of that job's files, or zero if the disk is too full for any job.
	bulk int64
	at   time.Time
}

// bulkOf returns the size of a job's files. It is rounded up to a power of two, so that similar jobs share a lane.
func bulkOf(files jobspec.Files) int64 {
	return 1 << bits.Len64(uint64(max(files.Size, files.Merged.Size, units.MB)))
}

// diskFree returns bytes, or nil without a fresh reading.
func (n *node) diskFree() *int64 {
	if load := n.sample(); load != nil {
		return load.DiskFree
	}
	return nil
}

// shortageRelieved reports whether a reading taken after the shortage shows enough space.
func (n *node) shortageRelieved() bool {
	free, needed := n.diskFree(), max(n.shortage.Needed, retention.Floor)
	return free != nil && *free >= needed && n.shortage.Free < needed && n.loadAt.After(n.shortage.at)
}

// noRoom says which jobs the node's disk cannot take now.
func (n *node) noRoom(now time.Time) route.NoRoom {
	if free := n.diskFree(); free != nil && *free < retention.Floor {
		return route.NoRoom{Why: retention.NoRoom{Free: *free}.Error()}
	}
	if now.Sub(n.shortage.at) < shortageHold {
		return route.NoRoom{Why: n.shortage.Error(), From: n.shortage.bulk}
	}
	return route.NoRoom{}
}
