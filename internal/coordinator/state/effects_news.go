package state

import (
	"hecate/internal/job"
)

// News names what has changed in a way that a client can see.
type News struct {
	Overview bool
	// Queue is set if waiting jobs may have new reasons or places.
	Queue bool
	Nodes map[string]bool
	// Loads names the nodes that only have a new sample.
	Loads map[string]bool
	Jobs  map[job.ID]bool
}

// Empty reports whether there is no news.
func (n *News) Empty() bool {
	return !n.Overview && !n.Queue && len(n.Nodes)+len(n.Loads)+len(n.Jobs) == 0
}

// Merge adds more to n.
func (n *News) Merge(more News) {
	n.Overview = n.Overview || more.Overview
	n.Queue = n.Queue || more.Queue
	for name := range more.Nodes {
		insert(&n.Nodes, name)
	}
	for name := range more.Loads {
		insert(&n.Loads, name)
	}
	for id := range more.Jobs {
		insert(&n.Jobs, id)
	}
}

func (fx *Effects) takeNews() News {
	news := fx.news
	fx.news = News{}
	return news
}

func (fx *Effects) showOverview()       { fx.news.Overview = true }
func (fx *Effects) showQueue()          { fx.news.Queue = true }
func (fx *Effects) showJob(id job.ID)   { insert(&fx.news.Jobs, id) }
func (fx *Effects) hideJob(id job.ID)   { delete(fx.news.Jobs, id) }
func (fx *Effects) showRow(name string) { insert(&fx.news.Nodes, name) }

// showNode follows a change to a node that may also change where jobs can run.
func (fx *Effects) showNode(n *node) {
	fx.showRow(n.Name)
	fx.needPlan(soon)
}

func (fx *Effects) showLoad(n *node) {
	insert(&fx.news.Loads, n.Name)
	fx.needPlan(soon)
}

// insert adds a key to a set that may be nil.
func insert[K comparable](set *map[K]bool, key K) {
	if *set == nil {
		*set = map[K]bool{}
	}
	(*set)[key] = true
}
