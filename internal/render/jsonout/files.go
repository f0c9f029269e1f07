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

// Files summarises the files that one attempt left on one node. Names lists only the newest few.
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

// FilesOf returns the JSON form of an attempt's files.
func FilesOf(f clientapi.Files) Files {
	return Files{
		Attempt: f.Attempt, Node: f.Node, Count: max(f.Count, f.Unfetched), Bytes: f.Bytes, Names: text.Strings(f.Names),
		Unfetched: f.Unfetched, Waiting: f.Waiting, Cleaned: f.Cleaned,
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

// DiskItem is a job, a workspace or a cache. Job is set only for a job of this coordinator.
type DiskItem struct {
	Kind     agentapi.ItemKind `json:"kind"`
	Job      *string           `json:"job"`
	Name     *string           `json:"name"`
	Bytes    int64             `json:"bytes"`
	LogBytes int64             `json:"log_bytes"`
	State    *string           `json:"state"`
}

// DiskOf returns the JSON form of a node's disk use.
func DiskOf(d clientapi.Disk) Disk {
	out := Disk{Node: d.Node, Free: d.Free, Items: Map(d.Items, diskItemOf), Error: Known(d.Error)}
	if d.Error == "" {
		var total int64
		for _, item := range d.Items {
			total += item.Bytes()
		}
		out.Bytes = &total
	}
	return out
}

func diskItemOf(item clientapi.DiskItem) DiskItem {
	out := DiskItem{Kind: item.Kind, Name: Known(item.Name), Bytes: item.Bytes(), LogBytes: item.Logs}
	if item.Kind == agentapi.JobItem {
		out.State = new(item.State.String())
		if item.Own {
			out.Job = new(item.Job.Job.String())
		}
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

// CleanedOf returns the JSON form of one node's clean-up.
func CleanedOf(c clientapi.Cleaned) Cleaned {
	return Cleaned{c.Node, c.Freed, c.Spared, Known(c.Error)}
}
