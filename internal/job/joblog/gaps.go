package joblog

import (
	"cmp"
	"errors"
	"fmt"

	"hecate/internal/render/units"
)

// gapTracker drops the output that cannot be written, and marks the gap with a line once writes succeed again.
type gapTracker struct {
	// marker is the part of the current gap's marker line that has not been written yet.
	marker []byte
	// inGap is set from a failed write until more of the job's output has been written.
	inGap bool
	// lost counts the bytes dropped in all gaps, and cause is the last write error.
	lost  int64
	cause error
}

type writeFunc func([]byte) (int, error)

// write writes any pending marker with writeMarker, and then p with writeOutput.
func (g *gapTracker) write(p []byte, writeOutput, writeMarker writeFunc) {
	if !g.flushMarker(writeMarker) {
		g.lost += int64(len(p))
		return
	}
	n, err := writeOutput(p)
	if n > 0 {
		g.inGap = false
	}
	if err == nil {
		return
	}
	g.lost += int64(len(p) - n)
	g.cause = cmp.Or(errors.Unwrap(err), err)
	if !g.inGap {
		g.inGap = true
		g.marker = fmt.Appendf(nil, "\nhecate: output is missing here: %v\n", g.cause)
	}
}

// flushMarker writes as much of the pending marker as it can, and reports whether none is left.
func (g *gapTracker) flushMarker(writeMarker writeFunc) bool {
	if len(g.marker) > 0 {
		n, _ := writeMarker(g.marker) // the rest is tried again before the next output
		g.marker = g.marker[n:]
	}
	return len(g.marker) == 0
}

// finish marks a gap at the end of the log. If any output was dropped, it returns an error with the total.
func (g *gapTracker) finish(writeMarker writeFunc) error {
	if g.lost == 0 {
		return nil
	}
	g.flushMarker(writeMarker)
	return fmt.Errorf("%s could not be written: %w", units.Bytes(g.lost), g.cause)
}
