package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"hecate/internal/files/dataset"
	"hecate/internal/job"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/render/text"
)

// keepData is how long a node keeps a dataset that no job uses.
const keepData = 30 * day

// buildData makes the trees of the attempt's datasets, whose content has arrived.
func (st *stager) buildData(at *attempt) error {
	store := dataset.OnNode(at.volume.Dir)
	for _, data := range at.Data {
		if _, whole := store.Find(data.Set); whole || !data.Sent() {
			continue
		}
		unlock := st.transfers.Lock(data.Key())
		err := store.Build(data.Set)
		unlock()
		if err != nil {
			return err
		}
		st.sweepData(at.volume, keepData) // the version that this one replaces
		st.changed()
	}
	return nil
}

// dropAlteredData deletes the copies of the attempt's datasets that an earlier job has changed. That takes a look at
// every file, so an array's tasks share one check.
func (st *stager) dropAlteredData(ctx context.Context, at *attempt) error {
	checker := at.Key
	checker.Task = job.Whole
	for _, data := range at.Data {
		if data.Path != "" {
			continue
		}
		unlock, err := st.transfers.LockContext(ctx, data.Key())
		if err != nil {
			return err
		}
		st.mu.Lock()
		last := st.dataCheckedFor[data.Key()]
		st.dataCheckedFor[data.Key()] = checker
		st.mu.Unlock()
		if last != checker {
			st.storeOf(at, data).DropAltered(data.Key())
		}
		unlock()
	}
	return nil
}

// storeOf returns the store of a dataset that hecate has brought to this node.
func (st *storage) storeOf(at *attempt, data agentapi.Data) dataset.Store {
	if data.Uploaded {
		return dataset.Uploaded(st.home)
	}
	return dataset.OnNode(at.volume.Dir)
}

// locate returns where a dataset lies on this node.
func (st *storage) locate(at *attempt, data agentapi.Data) string {
	if data.Path != "" {
		return inHome(data.Path)
	}
	path, _ := st.storeOf(at, data).Find(data.Set)
	return path
}

// dataLinks returns the symlinks that lead from the attempt's tree to its datasets, once it is sure that those exist.
func (st *stager) dataLinks(at *attempt) (map[string]string, error) {
	links := map[string]string{}
	for _, data := range at.Data {
		path := st.locate(at, data)
		if _, err := os.Stat(path); err != nil && data.Uploaded {
			return nil, fmt.Errorf("the queue no longer keeps that version of its data %s; submit it again", data.Name)
		} else if err != nil {
			return nil, fmt.Errorf("its data %s cannot be found at %s: %s", data.Name, path, errors.Unwrap(err).Error())
		}
		if data.At != "" {
			links[data.At] = path
		}
	}
	return links, nil
}

func (o *outfitter) dataVariables(at *attempt) (env []string) {
	for i, data := range at.Data {
		if i+1 != at.Image.Data {
			env = append(env, "HECATE_DATA_"+text.VariableName(data.Name)+"="+o.locate(at, data))
		}
	}
	return env
}

// sweepData deletes the datasets in a volume that no attempt needs, and that are outdated or unused for maxAge.
func (st *storage) sweepData(v *volume, maxAge time.Duration) int64 {
	// No attempt is accepted meanwhile, so none can come to need what is being deleted.
	st.ordersMu.Lock()
	defer st.ordersMu.Unlock()
	var needed []dataset.Set
	st.mu.Lock()
	for at := range st.active {
		for _, data := range at.Data {
			if data.Sent() && at.volume == v {
				needed = append(needed, data.Set)
			}
		}
	}
	st.mu.Unlock()
	return dataset.OnNode(v.Dir).Sweep(maxAge, needed)
}

// dataKeys lists the datasets that the node has.
func (st *storage) dataKeys() (keys []string) {
	const maxListed = 1000
	for _, v := range st.volumes.list() {
		keys = append(keys, dataset.OnNode(v.Dir).Keys()...)
	}
	return keys[:min(len(keys), maxListed)]
}
