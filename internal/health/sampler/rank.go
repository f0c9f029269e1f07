package sampler

import (
	"cmp"
	"slices"
	"strconv"

	"hecate/internal/host/environ"
	"hecate/internal/render/text"
)

// NoRank stands for the processes that only start ranks.
const NoRank = -1

// RankStates lists the states of a Rank in display order.
var RankStates = []State{Computing, OnPeers, OnData, Runnable, Asleep, Stopped}

// Rank is the sample of one rank of a parallel job.
type Rank struct {
	Number int `cbor:"Number"`
	// Shares holds the fraction of the time in each of RankStates.
	Shares map[State]float64 `cbor:"Shares"`
	// MPI is set for a rank that spins while it waits.
	MPI bool `cbor:"MPI,omitempty"`
}

// Main returns the state with the largest share.
func (r Rank) Main() State {
	return slices.MaxFunc(RankStates, func(a, b State) int { return cmp.Compare(r.Shares[a], r.Shares[b]) })
}

// rankOf reads a process's rank from the variables of MPI, torchrun or srun.
func rankOf(env environ.Env) (rank int, mpi bool) {
	names := []string{"OMPI_COMM_WORLD_RANK", "PMI_RANK", "RANK"}
	if env.Get("SLURM_STEP_ID") != "" {
		names = append(names, "SLURM_PROCID")
	}
	for i, name := range names {
		if n, err := strconv.Atoi(env.Get(name)); err == nil && n >= 0 {
			return n, i < 2
		}
	}
	return NoRank, false
}

// forPeers matches the calls and kernel functions in which a library for communication waits.
var forPeers = text.NewPattern(`futex|poll|select|recv|send|accept|connect|sk_|tcp_|wait_woken`)

// rankState says what a rank does, given all its threads. Unless one is at work, the main thread of its oldest process says
// what it waits for: the others belong to libraries, and wait all the time.
func rankState(threads []thread) State {
	has := func(state State) bool {
		return slices.ContainsFunc(threads, func(t thread) bool { return t.state == state })
	}
	first := slices.IndexFunc(threads, func(t thread) bool { return t.main && t.state != onChild })
	switch {
	case has(Stopped):
		return Stopped
	case has(Computing):
		return Computing
	case slices.ContainsFunc(threads, thread.active):
		return OnData
	case first < 0:
		return Asleep
	case forPeers().MatchString(threads[first].call + " " + threads[first].channel):
		return OnPeers
	case threads[first].state == Asleep:
		return Asleep
	}
	return OnData
}

// A rank that spins on TCP spends about spinKernel of its time polling in the kernel. Less than minSpinKernel is ordinary.
const spinKernel, minSpinKernel = 0.5, 0.1

// spinning estimates the fraction of an MPI rank's time on a core in which it polls for its peers. faults is its page faults
// each second, which take the kernel's time too, as reads and writes do.
func spinning(s Sample, faults float64) float64 {
	const maxFaults, maxBytes = 20e3, 100e6
	moved := 0.0
	for _, p := range s.Processes {
		moved += p.Read + p.Written
	}
	if s.Kernel < minSpinKernel || faults > maxFaults || moved > maxBytes {
		return 0
	}
	return min(1, s.Kernel/spinKernel)
}
