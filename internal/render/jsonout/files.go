package jsonout

import (
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

// Git is the commit that a job's snapshot was taken from.
type Git struct {
	Commit string `json:"commit"`
	Dirty  bool   `json:"dirty"`
}

// Files is what one attempt left on one node. Names holds the newest few.
type Files struct {
	Attempt   int      `json:"attempt"`
	Node      string   `json:"node"`
	Count     int      `json:"count"`
	Bytes     int64    `json:"bytes"`
	Names     []string `json:"names"`
	Unfetched int      `json:"unfetched"`
	Waiting   bool     `json:"waiting"`
	Cleaned   bool     `json:"cleaned"`
}

// FilesOf converts one.
func FilesOf(f clientapi.Files) Files {
	return Files{
		Attempt: f.Attempt, Node: f.Node, Count: max(f.Count, f.Left), Bytes: f.Bytes, Names: text.Strings(f.Names),
		Unfetched: f.Left, Waiting: f.Waiting, Cleaned: f.Cleaned,
	}
}

// Disk is a row of `hecate du`.
type Disk struct {
	Node  string     `json:"node"`
	Bytes *int64     `json:"bytes"`
	Free  *int64     `json:"free_bytes"`
	Items []DiskItem `json:"items"`
	Error *string    `json:"error"`
}

// DiskItem is a job, a workspace or a cache. Job is null for another coordinator's.
type DiskItem struct {
	Kind     agentapi.ItemKind `json:"kind"`
	Job      *string           `json:"job"`
	Name     *string           `json:"name"`
	Bytes    int64             `json:"bytes"`
	LogBytes int64             `json:"log_bytes"`
	State    *string           `json:"state"`
}

// DiskOf converts one.
func DiskOf(d clientapi.Disk) Disk {
	var total int64
	out := Disk{Node: d.Node, Free: d.Free, Error: Known(d.Error)}
	out.Items = Map(d.Items, func(item clientapi.DiskItem) DiskItem {
		total += item.Bytes()
		one := DiskItem{Kind: item.Kind, Name: Known(item.Name), Bytes: item.Bytes(), LogBytes: item.Logs}
		if item.Kind == agentapi.JobItem {
			if one.State = new(item.State.String()); item.Own {
				one.Job = new(item.Job.Job.String())
			}
		}
		return one
	})
	if d.Error == "" {
		out.Bytes = &total
	}
	return out
}

// Cleaned is a row of `hecate clean`.
type Cleaned struct {
	Node   string  `json:"node"`
	Freed  int64   `json:"freed_bytes"`
	Spared int     `json:"owed_jobs"`
	Error  *string `json:"error"`
}

// CleanedOf converts one.
func CleanedOf(c clientapi.Cleaned) Cleaned {
	return Cleaned{c.Node, c.Freed, c.Spared, Known(c.Error)}
}
