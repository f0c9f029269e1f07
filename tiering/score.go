// Package tiering scores a machine's general strength and sorts machines into
// tiers. It is pure.
package tiering

import "math"

// Inputs are the figures that a score rests on. One that is absent is zero, and adds nothing.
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

// Terms returns the parts that Score adds up. The last, the link, is a cost.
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

// Score returns the machine's general strength.
func (in Inputs) Score() (score float64) {
	for _, term := range in.Terms() {
		score += term.Points
	}
	return score
}
