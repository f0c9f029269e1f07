// Package tiering computes a score for a machine's general performance, and sorts machines into tiers by score. It is
// pure.
package tiering

import "math"

// Inputs are the figures from which a score is computed. An absent figure is zero, and adds nothing.
type Inputs struct {
	GFLOPS     float64
	MemoryGBps float64
	VRAMGB     float64
	RAMGB      float64
	NPUTOPS    float64
	LatencyMS  float64
}

// Term is one part of a score.
type Term struct {
	Name   string
	Points float64
}

// Terms returns the terms that Score adds up. The last term, for the link's latency, is never positive.
func (in Inputs) Terms() []Term {
	return []Term{
		{"compute", 1.0 * in.GFLOPS / 100},
		{"bandwidth", 0.5 * in.MemoryGBps / 50},
		{"vram", 1.5 * in.VRAMGB / 8},
		{"ram", 0.5 * in.RAMGB / 16},
		{"npu", 1.5 * in.NPUTOPS / 10},
		{"link", -0.3 * math.Log1p(in.LatencyMS/10)},
	}
}

// Score returns the sum of Terms.
func (in Inputs) Score() (score float64) {
	for _, term := range in.Terms() {
		score += term.Points
	}
	return score
}
