// Package describe words nodes and jobs, for the command line and the console alike.
// What it returns is safe to draw.
package describe

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/profile"
	"hecate/tiering"
)

// Row is one labelled fact.
type Row struct {
	Label, Value string
	// Source is set for a figure of a profile.
	Source profile.Source
	// Note is worth showing where there is room.
	Note string
}

// Rows collects rows, making them safe and leaving out those with no value.
type Rows []Row

// Add adds a plain row.
func (r *Rows) Add(label, value string) { r.add(Row{Label: label, Value: value}) }

func (r *Rows) add(row Row) {
	if row.Value != "" {
		row.Value, row.Note = text.Clean(row.Value), text.Clean(row.Note)
		*r = append(*r, row)
	}
}

func (r *Rows) figure(label string, f profile.Figure, unit string) {
	row := Row{Label: label, Value: "unknown", Source: profile.Absent, Note: f.Note}
	if f.Known() {
		row.Value, row.Source = units.Number(f.Value)+" "+unit, f.Source
	}
	if f.Source == profile.Measured {
		row.Note = strings.TrimSuffix("spread "+units.Percent(f.Spread)+"; "+f.Note, "; ")
	}
	r.add(row)
}

// Profile lists every figure of a profile.
func Profile(p *profile.Profile) (rows Rows) {
	rows.figure("compute", p.GFLOPS, "GFLOPS")
	rows.figure("scalar", p.GFLOPSScalar, "GFLOPS")
	rows.figure("ram", p.RAMGB, "GB")
	rows.figure("memory", p.MemoryGBps, "GB/s")
	rows.gpu(p)
	rows.figure("npu", p.NPUTOPS, "TOPS")
	rows.figure("write", p.DiskWrite, "MB/s")
	rows.figure("read", p.DiskRead, "MB/s")
	rows.figure("files", p.DiskFiles, "a second")
	rows.figure("link", p.LatencyMS, "ms")
	rows.figure("network", p.NetworkMBps, "MB/s")
	return rows
}

// Summary lists a profile in few rows, the most telling first.
func Summary(p *profile.Profile) (rows Rows) {
	rows.figure("compute", p.GFLOPS, "GFLOPS")
	rows.pair("memory", p.RAMGB, "GB", p.MemoryGBps, "GB/s")
	rows.gpu(p)
	rows.pair("link", p.LatencyMS, "ms", p.NetworkMBps, "MB/s")
	rows.pair("disk", p.DiskWrite, "w", p.DiskRead, "r MB/s")
	if p.NPUTOPS.Known() {
		rows.figure("npu", p.NPUTOPS, "TOPS")
	}
	return rows
}

// pair gives two figures in one row, under the source of the second unless the first is declared.
func (r *Rows) pair(label string, first profile.Figure, firstUnit string, second profile.Figure, secondUnit string) {
	if !first.Known() || !second.Known() {
		r.figure(label, first, strings.Replace(firstUnit, "w", "MB/s written", 1))
		return
	}
	r.figure(label, second, secondUnit)
	row := &(*r)[len(*r)-1]
	if row.Value = units.Number(first.Value) + " " + firstUnit + ", " + row.Value; first.Source == profile.Declared {
		row.Source = first.Source
	}
}

func (r *Rows) gpu(p *profile.Profile) {
	switch vram := p.VRAMGB; {
	case vram.Known():
		r.add(Row{Label: "gpu", Value: strings.TrimSpace(p.GPUName + " " + units.Number(vram.Value) + " GB"), Source: vram.Source, Note: vram.Note})
	case p.GPUName != "":
		r.add(Row{Label: "gpu", Value: p.GPUName, Source: profile.Detected, Note: vram.Note})
	case p.Host.GPUError != "" || p.Host.OS == "":
		r.add(Row{Label: "gpu", Value: "unknown", Source: profile.Absent, Note: p.Host.GPUError})
	default:
		r.add(Row{Label: "gpu", Value: "none found", Source: profile.Absent})
	}
}

// Cluster lists what sinfo says of a cluster as a whole, and of its largest machine.
func Cluster(n clientapi.NodeDetail) (rows Rows) {
	c := n.Cluster
	rows.add(Row{Label: "size", Value: text.Count(c.Nodes, "machine") + ", " + text.Count(c.Cores, "core"), Source: profile.Detected, Note: "by sinfo"})
	rows.add(Row{Label: "largest", Value: text.Count(c.NodeCores, "core") + ", " + units.Bytes(c.NodeMemory), Source: profile.Detected})
	rows.gpu(n.Profile)
	rows.figure("link", n.Profile.LatencyMS, "ms")
	rows.add(Row{Label: "speed", Value: "never measured", Source: profile.Absent, Note: "nothing runs on a login host"})
	return rows
}

// Machine gives "linux/amd64, 8 cores, AMD EPYC".
func Machine(h profile.Host) string {
	if h.OS == "" {
		return ""
	}
	return text.Clean(strings.TrimSuffix(h.OS+"/"+h.Arch+", "+text.Count(h.Cores, "core")+", "+h.CPU, ", "))
}

// Score gives "4.2, medium; 1.8 short of high".
func Score(n clientapi.NodeDetail) string {
	if n.Score == nil {
		return ""
	}
	words := strconv.FormatFloat(*n.Score, 'f', 1, 64) + ", " + string(n.Tier)
	switch short := n.NextTierFrom - *n.Score; {
	case n.NextTier == "":
		return words + ", the top tier"
	case short <= 0:
		return words + "; on the edge of " + string(n.NextTier)
	default:
		return words + "; " + units.Number(math.Max(short, 0.01)) + " short of " + string(n.NextTier)
	}
}

// Shares gives each term's share of a score, the largest first: "compute 62%, ram 25%, link -1%".
func Shares(p *profile.Profile) []string {
	terms := p.Inputs().Terms()
	slices.SortStableFunc(terms, func(a, b tiering.Term) int { return cmp.Compare(b.Points, a.Points) })
	total := 0.0
	for _, term := range terms {
		total += max(0, term.Points)
	}
	var shares []string
	for _, term := range terms {
		if share := term.Points / total; math.Abs(share) >= 0.005 && total > 0 {
			shares = append(shares, term.Name+" "+units.Percent(share))
		}
	}
	return shares
}

var gpuKinds = map[string]string{
	string(profile.IntegratedGPU): "integrated", string(profile.MIGInstance): "MIG", string(profile.EmptyMIG): "MIG mode with no instances",
}

// Card says what a GPU is doing: "97%, 9.1/24 GB, 71 C, train.py".
func Card(card profile.GPU) string {
	if !card.Live {
		return "no reading"
	}
	var parts, users []string
	if kind := gpuKinds[string(card.Kind)]; kind != "" {
		parts = append(parts, kind)
	}
	for _, p := range card.Processes {
		users = append(users, cmp.Or(p.Name, "pid "+strconv.Itoa(p.PID)))
	}
	switch {
	case len(users) > 0:
		parts = append(parts, text.List(slices.Compact(users), 2))
	case card.Foreign != "":
		parts = append(parts, "in use")
	case card.Utilisation == nil || *card.Utilisation < 0.05:
		parts = append(parts, "idle")
	}
	if len(card.Throttles) > 0 {
		parts = append(parts, "throttled: "+strings.Join(card.Throttles, ", "))
	}
	if card.Used != nil && card.Total > 0 {
		parts = append(parts, units.Number(units.Gigabytes(*card.Used))+"/"+units.Number(units.Gigabytes(card.Total))+" GB")
	}
	if card.Celsius != nil {
		parts = append(parts, fmt.Sprintf("%.0f C", *card.Celsius))
	}
	return text.Clean(strings.Join(parts, ", "))
}

// Slots gives "3/16", or "-" while that is not known.
func Slots(n clientapi.Node) string {
	if n.Slots == nil || n.State == clientapi.Seen {
		return "-"
	}
	return strconv.Itoa(n.SlotsUsed) + "/" + strconv.Itoa(*n.Slots)
}

// Percent gives a load, or "-" if it is unknown.
func Percent(load *float64) string {
	if load == nil {
		return "-"
	}
	return units.Percent(*load)
}
