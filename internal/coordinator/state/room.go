package state

import (
	"fmt"
	"math/bits"
	"time"

	"hecate/internal/files/retention"
	"hecate/internal/job"
	"hecate/internal/job/jobspec"
	"hecate/internal/render/units"
	"hecate/route"
)

const (
	// roomRetry is how long a node gets no job as large as one that it had no room for.
	roomRetry = 30 * time.Second
	// roomRemark is how long its row says so, unless room is made.
	roomRemark = 10 * time.Minute
)

// shortage is the last time that a node declined a job for want of disk space. It is zero if there is none.
type shortage struct {
	retention.NoRoom
	job  job.ID
	bulk int64
	at   time.Time
}

// bulkOf returns the size of a job's files, rounded up to a power of two so that like jobs stay in one lane of the queue.
func bulkOf(files jobspec.Files) int64 {
	return 1 << bits.Len64(uint64(max(files.Size, files.Merged.Size, units.MB)))
}

func (s *State) declineForRoom(a *attempt, cause retention.NoRoom) {
	a.node.shortage = shortage{NoRoom: cause, job: a.Job, at: s.now}
	if u, ok := s.unitOf(a); ok && cause.Free >= retention.Floor {
		a.node.shortage.bulk = bulkOf(u.Request.Files)
	}
	s.showNode(a.node)
}

// reviewRoom forgets a shortage that has been relieved, or is old. It is called once a sweep.
func (s *State) reviewRoom(n *node) {
	short := n.shortage
	if short.at.IsZero() {
		return
	}
	free, needed := n.diskFree(), max(short.Needed, retention.Floor)
	switch age := s.now.Sub(short.at); {
	case age > roomRemark, free != nil && *free >= needed && short.Free < needed && n.loadAt.After(short.at):
		n.shortage = shortage{}
		s.showNode(n)
	case age >= roomRetry:
		s.needPlan(soon)
	}
}

func (n *node) diskFree() *int64 {
	if load := n.sample(); load != nil {
		return load.DiskFree
	}
	return nil
}

// noRoom says which jobs the node's disk cannot take at present.
func (s *State) noRoom(n *node) route.NoRoom {
	if free := n.diskFree(); free != nil && *free < retention.Floor {
		return route.NoRoom{Why: retention.NoRoom{Free: *free}.Error()}
	} else if short := n.shortage; s.now.Sub(short.at) < roomRetry {
		return route.NoRoom{Why: short.Error(), From: short.bulk}
	}
	return route.NoRoom{}
}

// roomNote is what a node's row says of a job that it declined, or "".
func (n *node) roomNote() string {
	if n.shortage.at.IsZero() {
		return ""
	}
	return fmt.Sprintf("declined job %s: %v; `hecate du %s` shows what is there", n.shortage.job, n.shortage.NoRoom, n.Name)
}
