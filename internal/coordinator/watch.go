package coordinator

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

const (
	// watchedHistory is how many finished jobs a watcher starts with.
	watchedHistory = 2000
	// updatePause lets changes gather into one update.
	updatePause = 100 * time.Millisecond
	// loadPause does the same for new samples, which would otherwise keep an idle console drawing.
	loadPause = time.Second
	// sweepCost is the pause between looks at the queue, for each job in it. It
	// keeps a watcher's share of the loop small, however long the queue.
	sweepCost = 50 * time.Microsecond
)

// watcher is what one client has been sent.
type watcher struct {
	news state.News
	// waiting holds the rows of waiting jobs, whose reasons and places change without news of each.
	waiting   map[job.ID]clientapi.Job
	nextSweep time.Time
	nextLoads time.Time
}

func (c *coordinator) watch(ctx context.Context, _ wire.None, stream wire.Stream[wire.None, clientapi.Update]) error {
	w := &watcher{waiting: map[job.ID]clientapi.Job{}}
	defer c.post(func() { delete(c.watchers, &w.news) })
	c.post(func() {
		w.news = state.News{Overview: true, Nodes: setOf(c.state.Views.NodeNames()), Jobs: setOf(c.state.Views.ActiveAndRecent(watchedHistory))}
		c.watchers[&w.news] = true
		c.browser.SetEager(true)
	})
	for {
		var update clientapi.Update
		if err := c.until(ctx, func() bool { return w.collect(c, &update) }); err != nil {
			return err
		}
		jobs := update.Jobs
		for first := true; first || len(jobs) > 0; first, update = false, (clientapi.Update{}) {
			n := min(len(jobs), jobsPerMessage)
			update.Jobs, jobs = jobs[:n], jobs[n:]
			if err := stream.Send(update); err != nil {
				return err
			}
		}
		time.Sleep(updatePause)
	}
}

func setOf[K comparable](keys []K) map[K]bool {
	set := make(map[K]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}

// collect turns news into an update, and reports whether there is anything in it.
func (w *watcher) collect(c *coordinator, update *clientapi.Update) bool {
	if w.news.Empty() {
		return false
	}
	news := w.news
	if w.news = (state.News{Loads: news.Loads}); len(news.Loads) > 0 && time.Now().After(w.nextLoads) {
		news.Merge(state.News{Nodes: news.Loads})
		w.news.Loads, w.nextLoads = nil, time.Now().Add(loadPause)
	}
	if news.Overview {
		update.Overview = new(c.overview())
	}
	for name := range news.Nodes {
		if node, ok := c.state.Views.Node(name); ok {
			update.Nodes = append(update.Nodes, node)
		} else {
			update.GoneNodes = append(update.GoneNodes, name)
		}
	}
	ids := slices.Sorted(maps.Keys(news.Jobs))
	if w.news.Queue = news.Queue; news.Queue && time.Now().After(w.nextSweep) {
		waiting := c.state.Jobs.Waiting()
		ids, w.news.Queue, w.nextSweep = append(ids, waiting...), false, time.Now().Add(sweepCost*time.Duration(len(waiting)))
	}
	for _, id := range ids {
		w.collectJob(c.state, id, update)
	}
	return !reflect.ValueOf(*update).IsZero()
}

func (w *watcher) collectJob(s *state.State, id job.ID, update *clientapi.Update) {
	row, err := s.Views.Job(id.Ref())
	switch {
	case err != nil:
		update.GoneJobs = append(update.GoneJobs, id)
	case !reflect.DeepEqual(row, w.waiting[id]):
		update.Jobs = append(update.Jobs, row)
	}
	if w.waiting[id] = row; err != nil || row.State.Ended() {
		delete(w.waiting, id)
	}
}

func (c *coordinator) follow(ctx context.Context, ref job.Ref, stream wire.Stream[job.Ref, clientapi.Job]) error {
	c.loadTasks(ctx, ref)
	for sent := (clientapi.Job{}); !sent.Settled() || sent.State == ""; {
		var row clientapi.Job
		var missing error
		err := c.until(ctx, func() bool {
			row, missing = c.state.Views.Progress(ref)
			return missing != nil || !reflect.DeepEqual(row, sent)
		})
		if err != nil {
			return err
		} else if missing != nil {
			return missing
		}
		if err := stream.Send(row); err != nil {
			return err
		}
		if sent = row; row.Tasks != nil && !row.Settled() { // an array may change thousands of times a second
			brief, cancel := context.WithTimeout(ctx, updatePause)
			_ = c.until(brief, func() bool { return c.state.Jobs.Over(ref.Job) })
			cancel()
		}
	}
	return nil
}
