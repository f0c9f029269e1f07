package sampler

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"hecate/internal/host/environ"
)

// WatchRanks samples each rank among some processes for the given time. If none of them names its rank, they are all the
// rank whole, which may be NoRank.
func WatchRanks(ctx context.Context, pids func() []int, whole int, length time.Duration) (ranks []Rank, err error) {
	known, isMPI, watchers := map[int]int{}, map[int]bool{}, map[int]*watcher{}
	start := time.Now()
	for time.Since(start) < length && ctx.Err() == nil {
		pollStart := time.Now()
		groups := map[int][]int{}
		for _, pid := range slices.Sorted(slices.Values(pids())) {
			if _, seen := known[pid]; !seen {
				rank, mpi := rankOf(environmentOf(pid))
				known[pid], isMPI[rank] = rank, mpi
			}
			groups[known[pid]] = append(groups[known[pid]], pid)
		}
		for rank, group := range groups {
			if watchers[rank] == nil {
				watchers[rank] = newWatcher(1)
			}
			if w, threads := watchers[rank], watchers[rank].read(group); len(threads) > 0 {
				w.polls++
				w.states[rankState(threads)]++
			}
		}
		time.Sleep(max(pollInterval, 4*time.Since(pollStart)))
	}
	if len(watchers) == 1 && watchers[NoRank] != nil {
		watchers[whole] = watchers[NoRank]
	}
	for _, number := range slices.Sorted(maps.Keys(watchers)) {
		if w := watchers[number]; number != NoRank && w.polls > 0 {
			ranks = append(ranks, w.rank(number, isMPI[number], time.Since(start)))
		}
	}
	return ranks, ctx.Err()
}

func environmentOf(pid int) environ.Env {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // it may have just exited
	return strings.Split(string(data), "\x00")
}

func (w *watcher) rank(number int, mpi bool, length time.Duration) Rank {
	s := w.sample(length)
	if mpi {
		faults := 0.0
		for _, span := range w.processes {
			faults += float64(span.last.stat.MinFlt - span.first.stat.MinFlt)
		}
		spin := spinning(s, faults/length.Seconds())
		for _, state := range []State{Computing, Runnable} {
			s.Shares[OnPeers] += s.Shares[state] * spin
			s.Shares[state] *= 1 - spin
		}
	}
	return Rank{Number: number, Shares: s.Shares, MPI: mpi}
}
