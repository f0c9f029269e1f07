package agent

import (
	"hecate/internal/files/blob"
	"hecate/internal/files/workspace"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/statedir"
)

// storage manages what jobs keep on the node's disks: content, trees, results, logs, datasets and checkpoints.
type storage struct {
	*registry
	home    statedir.Dir
	cache   blob.Store
	index   cacheIndex
	volumes volumes
	owed    *owedSet
	// unsynced signals that there may be results to sync.
	unsynced chan struct{}
	// providing has a lock for each path that provide writes.
	providing concurrent.NamedLocks
	// changed is called when the free space or the list of datasets has changed.
	changed func()
}

func openStorage(home statedir.Dir, boot string, reg *registry, changed func()) (st *storage, err error) {
	st = &storage{
		registry: reg, home: home, cache: blob.Store{Dir: home.Path("cache")},
		unsynced: make(chan struct{}, 1), changed: changed,
	}
	concurrent.Wake(st.unsynced) // an earlier agent may have left some
	st.volumes.open = func(dir statedir.Dir) *volume { return &volume{dir, workspace.New(dir, st.cache, st)} }
	st.volumes.all = []*volume{st.volumes.open(home)}
	for _, dir := range stageDirs(home) {
		st.volumes.all = append(st.volumes.all, st.volumes.open(statedir.Dir{Machine: dir}))
	}
	st.owed, err = openOwedSet(home.Path("owed"), boot)
	return st, err
}
