package joblog

import (
	"cmp"
	"errors"
	"fmt"

	"hecate/internal/render/units"
)

// gaps drops the output that a disk does not take, and marks the place once the disk works again.
type gaps struct {
	// mark is the part of the line for the present gap that is not written yet.
	mark []byte
	// open is set from a failed write until more of the job's output has been written.
	open  bool
	lost  int64
	cause error
}

type writeFunc func([]byte) (int, error)

func (g *gaps) write(p []byte, output, marks writeFunc) {
	if !g.writeMark(marks) {
		g.lost += int64(len(p))
		return
	}
	n, err := output(p)
	g.open = g.open && n == 0
	if err == nil {
		return
	}
	g.lost, g.cause = g.lost+int64(len(p)-n), cmp.Or(errors.Unwrap(err), err)
	if !g.open {
		g.open, g.mark = true, fmt.Appendf(nil, "\nhecate: output is missing here: %v\n", g.cause)
	}
}

// writeMark reports whether the last gap is marked.
func (g *gaps) writeMark(marks writeFunc) bool {
	if len(g.mark) > 0 {
		n, _ := marks(g.mark) // the rest is tried again before the next output
		g.mark = g.mark[n:]
	}
	return len(g.mark) == 0
}

// finish marks a gap at the very end, and reports what was lost in all.
func (g *gaps) finish(marks writeFunc) error {
	if g.lost == 0 {
		return nil
	}
	g.writeMark(marks)
	return fmt.Errorf("%s could not be written: %w", units.Bytes(g.lost), g.cause)
}
