package capacity

import (
	"slices"
	"time"
)

const (
	// queuePoints is the length of Row.Queue.
	queuePoints = 60
	// saturationWindow is how far back detectSaturation looks.
	saturationWindow = 5 * time.Minute
)

// activity holds the totals of one job type over some buckets.
type activity struct {
	observed float64 // seconds
	queued   float64 // job-seconds
	finished float64 // jobs
}

func activityOf(jobType string, buckets ...Bucket) (a activity) {
	for _, b := range buckets {
		a.observed += b.Observed
		for name, t := range b.Types {
			if jobType == allTypes || name == jobType {
				a.queued += t.Queued
				a.finished += float64(t.Finished)
			}
		}
	}
	return a
}

func (a activity) queueLength() float64 { return ratio(a.queued, a.observed) }
func (a activity) throughput() float64  { return ratio(a.finished, a.observed) }

// queueSeries returns Row.Queue and Row.Span. Where several buckets fall on one point, the longest queue is kept.
func queueSeries(jobType string, buckets []Bucket) (points []float64, span time.Duration) {
	if len(buckets) == 0 {
		return nil, 0
	}
	start := buckets[0].Start
	span = buckets[len(buckets)-1].End.Sub(start)
	pointAt := func(t time.Time) int {
		i := int(queuePoints * ratio(t.Sub(start).Seconds(), span.Seconds()))
		return min(max(0, i), queuePoints-1)
	}
	points = slices.Repeat([]float64{-1}, queuePoints)
	for _, b := range buckets {
		length := activityOf(jobType, b).queueLength()
		for i := pointAt(b.Start); i <= pointAt(b.End); i++ {
			points[i] = max(points[i], length)
		}
	}
	return points, span
}

// detectSaturation splits the current backlog into thirds. The type is saturated if its queue grew from each third to
// the next, by at least three jobs in all, while its throughput stayed flat. growth is in jobs per second.
func detectSaturation(jobType string, buckets []Bucket) (growth float64, saturated bool) {
	backlog := currentBacklog(jobType, buckets)
	third := len(backlog) / 3
	if third == 0 {
		return 0, false
	}
	first := activityOf(jobType, backlog[:third]...)
	middle := activityOf(jobType, backlog[third:len(backlog)-third]...)
	last := activityOf(jobType, backlog[len(backlog)-third:]...)

	added := last.queueLength() - first.queueLength()
	growing := first.queueLength() < middle.queueLength() && middle.queueLength() < last.queueLength() && added >= 3
	if !growing || last.throughput() > 1.15*middle.throughput() {
		return 0, false
	}
	// The time runs from the midpoint of the first third to that of the last.
	return added / (first.observed/2 + middle.observed + last.observed/2), true
}

// currentBacklog returns the buckets since the queue was last nearly empty, within saturationWindow. It skips buckets
// that are too short to be representative.
func currentBacklog(jobType string, buckets []Bucket) (backlog []Bucket) {
	for _, b := range buckets {
		age := buckets[len(buckets)-1].End.Sub(b.End)
		switch {
		case b.Observed < bucketLength.Seconds()/2:
		case age > saturationWindow || activityOf(jobType, b).queueLength() < 1:
			backlog = nil
		default:
			backlog = append(backlog, b)
		}
	}
	return backlog
}
