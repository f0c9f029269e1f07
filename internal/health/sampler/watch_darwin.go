package sampler

import (
	"context"
	"errors"
	"time"
)

var errNoProc = errors.New("macOS does not show a job's threads without root")

// Watch always fails on macOS, which has no /proc.
func Watch(context.Context, func() []int, int, time.Duration) (Sample, error) {
	return Sample{}, errNoProc
}

// Activity always fails on macOS, which has no /proc.
func Activity([]int) (busy int, ioBytes uint64, err error) { return 0, 0, errNoProc }

// WatchRanks always fails on macOS, which has no /proc.
func WatchRanks(context.Context, func() []int, int, time.Duration) ([]Rank, error) {
	return nil, errNoProc
}
