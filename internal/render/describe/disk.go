package describe

import (
	"slices"
	"strconv"
	"strings"

	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// DiskTitles holds the column titles for Disks and DiskRow.
var DiskTitles = []string{"NODE", "SIZE", "WHAT", "STATE", "NAME"}

// DiskSizeColumn is the index of the SIZE column, which is right-aligned.
const DiskSizeColumn = 1

// Disks returns a table of hecate's disk use: the titles, then each node's items and total.
func Disks(disks []clientapi.Disk) [][]string {
	rows := [][]string{slices.Clone(DiskTitles)}
	for _, disk := range disks {
		if disk.Error != "" {
			rows = append(rows, []string{disk.Node, "-", "unknown", "", disk.Error})
			continue
		}
		var total int64
		for _, item := range disk.Items {
			rows = append(rows, DiskRow(disk.Node, item))
			total += item.Bytes()
		}
		last := []string{disk.Node, units.Bytes(total), "in all", "", ""}
		if disk.Free != nil {
			last[len(last)-1] = "its disk has " + units.Bytes(*disk.Free) + " free"
		}
		rows = append(rows, last)
	}
	return rows
}

// DiskRow returns the table row of one item.
func DiskRow(node string, item clientapi.DiskItem) []string {
	what, state, name := string(item.Kind), "", item.Name
	switch item.Kind {
	case agentapi.JobItem:
		what = "job " + item.Job.Job.String()
		state = item.State.String()
		if !item.Own {
			name = "of another coordinator"
		}
		if item.Files == 0 && item.State == agentapi.AllFetched {
			state = "log only"
		} else if item.Logs > item.Files {
			what += ", mostly log"
		}
	case agentapi.HeldItem:
		what = "held results of job " + item.Job.Job.String()
		state = item.State.String()
	case agentapi.WorkspaceItem:
		state = "idle"
		if item.State == agentapi.InUse {
			state = "in use"
		}
	default:
	}
	return []string{node, units.Bytes(item.Bytes()), what, state, text.Clip(name, 60)}
}

// Files describes the files that an attempt left on a node: "ck-90, ck-80 and 7 more (1.2 GB) on a, not fetched".
func Files(f clientapi.Files) string {
	names := strings.Join(f.Names, ", ")
	more := max(f.Count, f.Unfetched) - len(f.Names)
	if len(f.Names) == 0 {
		names = text.Count(more, "file")
	} else if more > 0 {
		names += " and " + strconv.Itoa(more) + " more"
	}
	if f.Count > 0 {
		names += " (" + units.Bytes(f.Bytes) + ")"
	}
	state := "fetched"
	switch {
	case f.Cleaned:
		state = "cleaned"
	case f.Waiting:
		state = "waiting to be delivered"
	case f.Unfetched >= f.Count:
		state = "not fetched"
	case f.Unfetched > 0:
		state = strconv.Itoa(f.Unfetched) + " not fetched"
	}
	return names + " on " + f.Node + ", " + state
}
