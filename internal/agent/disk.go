package agent

import (
	"context"
	"os"

	"hecate/internal/files/dataset"
	"hecate/internal/files/retention"
	"hecate/internal/files/workspace"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/wire"
	"hecate/internal/software/builds"
)

func (st *storage) diskUse(context.Context, wire.None) (agentapi.Disk, error) {
	disk := agentapi.Disk{Free: st.diskFree()}
	disk.Add(agentapi.CacheItem, retention.Usage(st.cache.Dir))
	disk.Add(agentapi.CheckpointsItem, retention.Usage(st.home.Path(capturesDir)))
	for _, v := range st.volumes.list() {
		disk.Add(agentapi.DataItem, dataset.OnNode(v.Dir).Usage())
		disk.Add(agentapi.BuildsItem, builds.In(v.Dir).Usage())
		disk.Items = append(disk.Items, st.diskItems(v)...)
	}
	return disk, nil
}

func (st *storage) diskFree() *int64 {
	if free, ok := retention.FreeSpace(st.home.Machine); ok {
		return &free
	}
	return nil
}

// diskItems returns an item for each workspace in a volume, and for each job that has files or logs there.
func (st *storage) diskItems(v *volume) (items []agentapi.DiskItem) {
	jobs := map[job.Identity]agentapi.DiskItem{}
	add := func(key job.Key, files, logs int64, state agentapi.FileState) {
		item := jobs[key.Identity()]
		jobs[key.Identity()] = agentapi.DiskItem{
			Kind: agentapi.JobItem, Job: key.Identity(),
			Files: item.Files + files, Logs: item.Logs + logs, State: max(item.State, state),
		}
	}
	for _, usage := range v.areas.Usage() {
		key, _ := job.ParseKey(usage.Owner)
		state := st.stateOf(usage)
		if usage.Workspace == "" {
			add(key, usage.Bytes, 0, state)
			continue
		}
		item := agentapi.DiskItem{
			Kind: agentapi.WorkspaceItem, Job: key.Identity(), Name: usage.Workspace, Files: usage.Bytes,
		}
		if state == agentapi.InUse {
			item.State = state
		}
		items = append(items, item)
	}
	logs, _ := os.ReadDir(v.Path("jobs"))
	for _, entry := range logs {
		if key, ok := job.ParseKey(entry.Name()); ok {
			add(key, 0, retention.Usage(v.Path("jobs", entry.Name())), agentapi.AllFetched)
		}
	}
	st.mu.Lock()
	defer st.mu.Unlock()
	for at := range st.active {
		add(at.Key, 0, 0, agentapi.InUse)
	}
	for _, item := range jobs {
		if item.Bytes() > 0 {
			items = append(items, item)
		}
	}
	return items
}

func (st *storage) stateOf(usage workspace.Usage) agentapi.FileState {
	switch {
	case st.Busy(usage.Owner):
		return agentapi.InUse
	case st.Owed(usage.Owner):
		return agentapi.Owed
	case usage.Unfetched:
		return agentapi.Unfetched
	}
	return agentapi.AllFetched
}
