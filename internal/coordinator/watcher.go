package coordinator

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
)

const (
	// watchedHistory is how many ended jobs a watcher starts with.
	watchedHistory = 2000
	// loadPause is the time between updates of the nodes' loads, which would otherwise keep an idle console drawing.
	loadPause = time.Second
	// queuePausePerJob sets the time between two scans of the queue. It keeps a watcher's share of the loop small,
	// however long the queue is.
	queuePausePerJob = 50 * time.Microsecond
)

// watchers is the set of clients that follow the whole swarm. Only the loop uses it.
type watchers map[*watcher]bool

func (ws watchers) publish(news state.News) {
	for w := range ws {
		w.unsent.Merge(news)
	}
}

// watcher tracks what one client has yet to be sent. Only the loop uses it.
type watcher struct {
	overview func(*state.State) clientapi.Overview
	unsent   state.News
	// sentRows holds the last row that was sent of each job that has not ended. A waiting job's reason and place can
	// change without news of that job, so its row is compared with this one.
	sentRows map[job.ID]clientapi.Job
	// nextLoads and nextQueueScan are the earliest times at which those kinds of news are sent again.
	nextLoads, nextQueueScan time.Time
}

func newWatcher(overview func(*state.State) clientapi.Overview) *watcher {
	return &watcher{overview: overview, sentRows: map[job.ID]clientapi.Job{}}
}

// begin has the next update describe the whole swarm, and some jobs.
func (w *watcher) begin(s *state.State, jobs []job.ID) {
	w.unsent.Merge(state.News{Overview: true, Nodes: setOf(s.Views.NodeNames()), Jobs: setOf(jobs)})
}

// fill turns the news that is due into an update, and reports whether the update has any content. Its GoneJobs include
// the jobs that are only in the store.
func (w *watcher) fill(s *state.State, update *clientapi.Update) bool {
	if w.unsent.Empty() {
		return false
	}
	news := w.takeDueNews()
	if news.Overview {
		update.Overview = new(w.overview(s))
	}
	for name := range news.Nodes {
		if node, ok := s.Views.Node(name); ok {
			update.Nodes = append(update.Nodes, node)
		} else {
			update.GoneNodes = append(update.GoneNodes, name)
		}
	}
	ids := slices.Sorted(maps.Keys(news.Jobs))
	if news.Queue {
		waiting := s.Jobs.Waiting()
		ids = append(ids, waiting...)
		w.nextQueueScan = time.Now().Add(queuePausePerJob * time.Duration(len(waiting)))
	}
	for _, id := range ids {
		w.fillJob(s, id, update)
	}
	return !reflect.ValueOf(*update).IsZero()
}

// takeDueNews returns the unsent news, except for news of loads and of the queue whose pause is not over.
func (w *watcher) takeDueNews() state.News {
	now := time.Now()
	news := w.unsent
	w.unsent = state.News{}
	if len(news.Loads) > 0 && now.After(w.nextLoads) {
		news.Merge(state.News{Nodes: news.Loads})
		w.nextLoads = now.Add(loadPause)
	} else {
		w.unsent.Loads = news.Loads
	}
	if !now.After(w.nextQueueScan) {
		w.unsent.Queue = news.Queue
		news.Queue = false
	}
	return news
}

func (w *watcher) fillJob(s *state.State, id job.ID, update *clientapi.Update) {
	row, err := s.Views.Job(id.Ref())
	if err != nil {
		update.GoneJobs = append(update.GoneJobs, id)
		delete(w.sentRows, id)
		return
	}
	if !reflect.DeepEqual(row, w.sentRows[id]) {
		update.Jobs = append(update.Jobs, row)
	}
	if row.State.Ended() {
		delete(w.sentRows, id)
	} else {
		w.sentRows[id] = row
	}
}

func setOf[K comparable](keys []K) map[K]bool {
	set := make(map[K]bool, len(keys))
	for _, key := range keys {
		set[key] = true
	}
	return set
}
