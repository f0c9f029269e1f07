package describe

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"hecate/internal/render/units"
	"hecate/profile"
	"hecate/tiering"
)

func figureRow(label string, f profile.Figure, unit string) Row {
	row := Row{Label: label, Value: "unknown", Source: profile.Absent, Note: f.Note}
	if f.Known() {
		row.Value = units.Number(f.Value) + " " + unit
		row.Source = f.Source
	}
	if f.Source == profile.Measured {
		row.Note = strings.TrimSuffix("spread "+units.Percent(f.Spread)+"; "+f.Note, "; ")
	}
	return row
}

func (r *Rows) figure(label string, f profile.Figure, unit string) { r.add(figureRow(label, f, unit)) }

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

// Summary lists a profile in a few rows, the most important first.
func Summary(p *profile.Profile) (rows Rows) {
	rows.figure("compute", p.GFLOPS, "GFLOPS")
	rows.pair("memory", p.RAMGB, "GB", p.MemoryGBps, "GB/s")
	rows.gpu(p)
	rows.pair("link", p.LatencyMS, "ms", p.NetworkMBps, "MB/s")
	if p.DiskWrite.Known() && p.DiskRead.Known() {
		rows.pair("disk", p.DiskWrite, "w", p.DiskRead, "r MB/s")
	} else {
		rows.figure("disk", p.DiskWrite, "MB/s written")
	}
	if p.NPUTOPS.Known() {
		rows.figure("npu", p.NPUTOPS, "TOPS")
	}
	return rows
}

// pair adds two figures as one row, or only the first if either is unknown. The row has the source of the second
// figure, unless the first is declared.
func (r *Rows) pair(label string, first profile.Figure, firstUnit string, second profile.Figure, secondUnit string) {
	if !first.Known() || !second.Known() {
		r.figure(label, first, firstUnit)
		return
	}
	row := figureRow(label, second, secondUnit)
	row.Value = units.Number(first.Value) + " " + firstUnit + ", " + row.Value
	if first.Source == profile.Declared {
		row.Source = first.Source
	}
	r.add(row)
}

func (r *Rows) gpu(p *profile.Profile) {
	vram := p.VRAMGB
	switch {
	case vram.Known():
		value := strings.TrimSpace(p.GPUName + " " + units.Number(vram.Value) + " GB")
		r.add(Row{Label: "gpu", Value: value, Source: vram.Source, Note: vram.Note})
	case p.GPUName != "":
		r.add(Row{Label: "gpu", Value: p.GPUName, Source: profile.Detected, Note: vram.Note})
	case p.Host.GPUError != "" || p.Host.OS == "":
		r.add(Row{Label: "gpu", Value: "unknown", Source: profile.Absent, Note: p.Host.GPUError})
	default:
		r.add(Row{Label: "gpu", Value: "none found", Source: profile.Absent})
	}
}

// Shares returns each term's share of a node's score, largest first: "compute 62%, ram 25%, link -1%".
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
