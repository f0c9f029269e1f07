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

// DiskTitles heads a list of what takes disk space.
var DiskTitles = []string{"NODE", "SIZE", "WHAT", "STATE", "NAME"}

// DiskSizeColumn is the column of that list that is aligned to the right.
const DiskSizeColumn = 1

// Disks lists what hecate keeps on each node, with a total.
func Disks(disks []clientapi.Disk) [][]string {
	rows := [][]string{slices.Clone(DiskTitles)}
	for _, disk := range disks {
		if disk.Error != "" {
			rows = append(rows, []string{disk.Node, "-", "unknown", "", disk.Error})
			continue
		}
		var total int64
		for _, item := range disk.Items {
			rows, total = append(rows, DiskRow(disk.Node, item)), total+item.Bytes()
		}
		last := []string{disk.Node, units.Bytes(total), "in all", "", ""}
		if disk.Free != nil {
			last[len(last)-1] = "its disk has " + units.Bytes(*disk.Free) + " free"
		}
		rows = append(rows, last)
	}
	return rows
}

// DiskRow gives one line of that list.
func DiskRow(node string, item clientapi.DiskItem) []string {
	what, state, name := string(item.Kind), "", item.Name
	switch item.Kind {
	case agentapi.JobItem:
		if what, state = "job "+item.Job.Job.String(), item.State.String(); !item.Own {
			name = "of another coordinator"
		}
		if item.Files == 0 && item.State == agentapi.AllFetched {
			state = "log only"
		} else if item.Logs > item.Files {
			what += ", mostly log"
		}
	case agentapi.WorkspaceItem:
		if state = "idle"; item.State == agentapi.InUse {
			state = "in use"
		}
	default:
	}
	return []string{node, units.Bytes(item.Bytes()), what, state, text.Clip(name, 60)}
}

// Files says what an attempt left on a node: "ck-90, ck-80 and 7 more (1.2 GB) on a, not fetched".
func Files(f clientapi.Files) string {
	names := strings.Join(f.Names, ", ")
	if more := max(f.Count, f.Left) - len(f.Names); len(f.Names) == 0 {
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
	case f.Left >= f.Count:
		state = "not fetched"
	case f.Left > 0:
		state = strconv.Itoa(f.Left) + " not fetched"
	}
	return names + " on " + f.Node + ", " + state
}
