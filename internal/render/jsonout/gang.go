package jsonout

import (
	"hecate/internal/health/ranks"
	"hecate/internal/health/sampler"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
)

// Part is what one node has done for a job on several.
type Part struct {
	Rank   int     `json:"rank"`
	Node   string  `json:"node"`
	CPU    float64 `json:"cpu_s"`
	Memory int64   `json:"memory_bytes"`
	GPU    *GPUUse `json:"gpu"`
}

// Scale sums up the successful runs of a job's type at one size.
type Scale struct {
	Nodes      int     `json:"nodes"`
	Runs       int     `json:"runs"`
	Median     float64 `json:"median_s"`
	Speedup    float64 `json:"speedup"`
	Efficiency float64 `json:"efficiency"`
	Pays       bool    `json:"pays"`
}

// Gang is the part of Show that concerns --nodes and --mpi.
type Gang struct {
	Parts     []Part   `json:"parts,omitempty"`
	Imbalance *float64 `json:"imbalance,omitempty"`
	Scaling   []Scale  `json:"scaling,omitempty"`
}

func gangOf(d clientapi.JobDetail) (g Gang) {
	for rank, p := range d.Parts {
		g.Parts = append(g.Parts, Part{rank, p.Node, p.CPU.Seconds(), p.Memory, gpuUseOf(p.GPU)})
	}
	g.Imbalance, _ = describe.Imbalance(d)
	g.Scaling = Map(d.Scaling, func(s ranks.Size) Scale {
		return Scale{s.Nodes, s.Runs, s.Median.Seconds(), s.Speedup, s.Efficiency, s.Pays}
	})
	return g
}

// Rank shows how one rank spent its time. The shares are fractions of 1.
type Rank struct {
	Rank      int     `json:"rank"`
	Node      string  `json:"node"`
	Computing float64 `json:"computing"`
	OnPeers   float64 `json:"waiting_for_peers"`
	OnData    float64 `json:"blocked_on_data"`
	Runnable  float64 `json:"waiting_for_core"`
	Asleep    float64 `json:"asleep"`
	Stopped   float64 `json:"stopped"`
	GPU       *GPUUse `json:"gpu"`
	Slow      bool    `json:"slow"`
}

// RanksOf returns the JSON form of a verdict's ranks.
func RanksOf(v *ranks.Verdict) []Rank {
	return Map(v.Ranks, func(r ranks.Rank) Rank {
		return Rank{
			Rank: r.Number, Node: r.Node, Computing: r.Shares[sampler.Computing], OnPeers: r.Shares[sampler.OnPeers],
			OnData: r.Shares[sampler.OnData], Runnable: r.Shares[sampler.Runnable], Asleep: r.Shares[sampler.Asleep],
			Stopped: r.Shares[sampler.Stopped], GPU: gpuUseOf(r.GPU), Slow: v.Blames(r),
		}
	})
}
