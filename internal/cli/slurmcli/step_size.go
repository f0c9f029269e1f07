package slurmcli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/slurm/sbatch"
)

// count returns the number in the first of some options that is given, or else in a variable, or else zero.
func (s *step) count(variable string, options ...string) (int, error) {
	for _, name := range options {
		if value := s.flags.last(name); s.flags.has(name) {
			first, _, _ := strings.Cut(value[strings.LastIndexByte(value, ':')+1:], "-") // as in gpu:a100:2, or 1-4 nodes
			n, err := strconv.ParseUint(cmp.Or(map[string]string{"gpu": "1", "none": "0"}[first], first), 10, 20)
			if err != nil {
				return 0, s.errorf("Invalid numeric value %q for --%s.", value, name)
			}
			return int(n), nil
		}
	}
	n, _ := strconv.Atoi(s.env.Get(variable))
	return n, nil
}

func (s *step) cannotCreate(why string) error {
	return s.errorf("Unable to create step for job %s: %s", s.env.Get("SLURM_JOB_ID"), why)
}

// candidates returns the ranks of the nodes that --nodelist, --exclude and --relative leave the step.
func (s *step) candidates() (ranks []int, err error) {
	rankOf := func(name string) int {
		if s.roster != nil {
			return s.roster.Find(name)
		}
		return slices.Index(s.hosts, name)
	}
	wanted, err1 := expandHosts(s.flags.list("nodelist"))
	excluded, err2 := expandHosts(s.flags.list("exclude"))
	first, err3 := s.count("", "relative")
	if err := cmp.Or(err1, err2, err3); err != nil {
		return nil, err
	}
	for rank := first; rank < len(s.hosts); rank++ {
		is := func(name string) bool { return rankOf(name) == rank }
		if (wanted == nil || slices.ContainsFunc(wanted, is)) && !slices.ContainsFunc(excluded, is) {
			ranks = append(ranks, rank)
		}
	}
	if len(ranks) < max(1, len(wanted)) {
		return nil, s.cannotCreate("Requested node configuration is not available")
	}
	return ranks, nil
}

// measure works out the step's tasks, and how many of so many nodes they run on.
func (s *step) measure(candidates int) error {
	var errs []error
	count := func(variable string, options ...string) int {
		n, err := s.count(variable, options...)
		errs = append(errs, err)
		return n
	}
	cards, cpus := len(splitList(s.env.Get("CUDA_VISIBLE_DEVICES"))), count("SLURM_CPUS_ON_NODE")
	nodes := cmp.Or(count("", "nodes"), min(candidates, cmp.Or(count("", "ntasks"), candidates)))
	s.gpus = max((count("", "gpus")+nodes-1)/nodes, count("", "gpus-per-node", "gres"))
	perNode := cmp.Or(count("", "ntasks-per-node", "tasks-per-node"), count("", "ntasks-per-gpu")*cmp.Or(s.gpus, cards))
	asked := cmp.Or(count("", "ntasks"), perNode*nodes)
	tasks := cmp.Or(asked, count("SLURM_NTASKS_PER_NODE")*nodes, count("SLURM_NTASKS"), nodes)
	s.cpusPerTask, s.gpusPerTask = count("SRUN_CPUS_PER_TASK", "cpus-per-task"), count("SLURM_GPUS_PER_TASK", "gpus-per-task")
	s.spread = sbatch.Spread(tasks, min(nodes, tasks))
	s.gpus = max(s.gpus, s.gpusPerTask*s.spread[0])
	sized := (asked > 0 || s.flags.has("cpus-per-task")) && !s.flags.has("overcommit")
	switch {
	case cmp.Or(errs...) != nil:
		return cmp.Or(errs...)
	case nodes > candidates:
		return s.errorf("Only allocated %d nodes asked for %d", candidates, nodes)
	case sized && s.spread[0]*max(1, s.cpusPerTask) > cpus:
		return s.cannotCreate("More processors requested than permitted")
	case s.gpus > cards && s.gpus > count("SLURM_GPUS_ON_NODE"):
		return s.cannotCreate("Invalid generic resource (gres) specification")
	case s.gpus > cards: // they are not NVIDIA's, and every task sees them all
		s.gpus, s.gpusPerTask = 0, 0
	}
	for node, n := range s.spread {
		for local := range n {
			s.tasks = append(s.tasks, task{node, local})
		}
	}
	return nil
}

// seat chooses the step's nodes and cards. An exclusive step waits until no other has those that it needs. Any other step
// only prefers nodes that are free.
func (s *step) seat(book stepBook, candidates []int) ([]seat, error) {
	f := s.flags
	exclusive := (f.has("exclusive") || f.has("exact")) && !f.has("overlap") && !f.has("overcommit")
	total, _ := s.count("SLURM_CPUS_ON_NODE")
	perTask, _ := s.count("SLURM_CPUS_PER_TASK", "cpus-per-task")
	want := portion{min(total, s.spread[0]*max(1, perTask)), s.gpus}
	of := portion{total, len(splitList(s.env.Get("CUDA_VISIBLE_DEVICES")))}
	for waited := false; exclusive || len(candidates) > len(s.spread) && !f.has("overlap"); waited = true {
		seats, err := book.take(candidates, len(s.spread), want, of)
		if err != nil || seats != nil {
			return seats, err
		} else if !exclusive {
			break
		}
		if !waited && !f.has("quiet") {
			printError("srun: Job " + s.env.Get("SLURM_JOB_ID") +
				" step creation temporarily disabled, retrying (Requested nodes are busy)")
		}
		time.Sleep(50 * time.Millisecond)
	}
	seats := make([]seat, len(s.spread))
	for i := range seats {
		seats[i].host = candidates[i]
		for position := range s.gpus {
			seats[i].cards = append(seats[i].cards, position)
		}
	}
	return seats, nil
}
