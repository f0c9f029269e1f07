package sampler

import (
	"context"
	"errors"
	"time"
)

var errNoProc = errors.New("macOS does not show a job's threads without root")

// Watch fails: there is no /proc.
func Watch(context.Context, func() []int, int, time.Duration) (Sample, error) {
	return Sample{}, errNoProc
}

// Glance fails as Watch does.
func Glance([]int) (busy int, moved uint64, err error) { return 0, 0, errNoProc }
