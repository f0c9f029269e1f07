package state

import (
	"strings"

	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

// cachedRows is how many of the latest jobs keep their rows in memory when they are archived.
const cachedRows = 16384

// rowCache holds rows of archived jobs, which never change. It makes lists of recent jobs cheap.
type rowCache [cachedRows]*clientapi.Job

func (c *rowCache) slot(id job.ID) **clientapi.Job { return &c[uint64(id)%cachedRows] }

// get returns nil if the job's row is not cached.
func (c *rowCache) get(id job.ID) *clientapi.Job {
	if row := *c.slot(id); row != nil && row.Ref.Job == id {
		return row
	}
	return nil
}

func (c *rowCache) wants(id, latest job.ID) bool { return id > latest-cachedRows && c.get(id) == nil }

// put leaves out a row with much text, so that the cache's size is bounded.
func (c *rowCache) put(row clientapi.Job) {
	const maxText = 1024
	size := len(row.Name) + len(row.Reason) + 16*(len(row.Ancestors)+len(row.Gang.Nodes))
	for _, note := range row.Notes {
		size += len(note)
	}
	if size <= maxText {
		row.Name = strings.Clone(row.Name) // it may be the start of a long command
		*c.slot(row.Ref.Job) = &row
	}
}

func (c *rowCache) drop(id job.ID) {
	if c.get(id) != nil {
		*c.slot(id) = nil
	}
}
