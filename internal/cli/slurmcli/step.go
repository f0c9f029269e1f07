package slurmcli

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/gang"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/slurm/sbatch"
)

// step is what srun starts inside a job: some copies of a command, on some of the job's nodes.
type step struct {
	*command
	flags flags
	env   environ.Env
	run   sbatch.Run
	// hosts names the job's nodes by rank. roster is nil unless there are several.
	hosts  []string
	roster *gang.Roster
	// cpusPerTask is zero unless it has been given. gpusPerTask is zero if a node's tasks see all the step's cards there.
	cpusPerTask, gpusPerTask int
	// gpus is how many cards the step takes on a node, or zero for all the job's.
	gpus int
	// spread holds the number of tasks on each of the step's nodes, and seats says which those are.
	spread []int
	seats  []seat
	tasks  []task
}

// seat is what a step has on one node.
type seat struct {
	// host is the node's rank in the job, and cards holds positions among the job's cards there, or is nil for all.
	host  int
	cards []int
}

// task is one copy of a step's command.
type task struct {
	// node is an index into the step's seats, and local counts the tasks on that node.
	node, local int
}

// unheeded lists the options that are silently accepted in a step: hecate does what they ask without being told, or they
// concern only an allocation, where Slurm ignores them too.
var unheeded = strings.Fields(`account begin comment constraint contiguous dependency disable-status hold immediate
	job-name jobid mail-type mail-user nice no-kill oversubscribe partition preserve-env priority pty qos quiet
	quit-on-interrupt reservation unbuffered verbose wckey`)

// heeded lists the options that a step carries out.
var heeded = strings.Fields(`chdir cpus-per-task error exact exclude exclusive export gpus gpus-per-node gpus-per-task gres
	input kill-on-bad-exit label nodelist nodes ntasks ntasks-per-gpu ntasks-per-node open-mode output overcommit overlap
	relative tasks-per-node time wait`)

func (c *command) runStep(f flags, argv []string) (err error) {
	s := &step{command: c, flags: f, env: os.Environ()}
	s.run = sbatch.RunOf(s.env)
	s.hosts = []string{s.run.Node}
	if s.roster, err = gang.Load(); err == nil {
		s.hosts = nil
		for _, h := range s.roster.Hosts {
			s.hosts = append(s.hosts, h.Name)
		}
	} else if !errors.Is(err, gang.ErrNoRoster) {
		return err
	}
	s.warnOfTheRest()
	candidates, err := s.candidates()
	if err == nil {
		err = s.measure(len(candidates))
	}
	if err != nil {
		return err
	}
	book, err := openStepBook(s.env.Get("HECATE_ATTEMPT_DIR"))
	if err != nil {
		return err
	}
	defer book.Close()
	if s.run.Step, err = book.nextID(); err != nil {
		return err
	}
	if s.seats, err = s.seat(book, candidates); err != nil {
		return err
	}
	return s.launch(argv)
}

func (s *step) warnOfTheRest() {
	var ignored []string
	for name := range s.flags {
		value := strings.ToLower(s.flags.last(name))
		harmless := value == "none" || name == "cpu-bind" && slices.Contains([]string{"no", "q", "quiet"}, value) ||
			name == "distribution" && strings.HasPrefix(value, "block")
		if !harmless && !slices.Contains(heeded, name) && !slices.Contains(unheeded, name) {
			ignored = append(ignored, "--"+name)
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		s.warnf("ignored by hecate: %s", strings.Join(ignored, ", "))
	}
}

// hostOf returns the name of a task's node.
func (s *step) hostOf(rank int) string { return s.hosts[s.seats[s.tasks[rank].node].host] }

// cardsOf returns the positions of a task's cards among the job's on its node, or nil for all.
func (s *step) cardsOf(rank int) []int {
	t := s.tasks[rank]
	if s.gpusPerTask > 0 {
		return s.seats[t.node].cards[t.local*s.gpusPerTask:][:s.gpusPerTask]
	}
	return s.seats[t.node].cards
}

// environment returns the variables of one task, apart from its cards.
func (s *step) environment(rank int) environ.Env {
	all, named := sbatch.ParseExport(cmp.Or(s.flags.last("export"), "ALL"))
	env := s.env
	if !all {
		env = env.Only("SLURM*", "HECATE_*", "CUDA_*", "ROCR_*", "HIP_*", "TMPDIR")
	}
	for _, entry := range named {
		if !strings.Contains(entry, "=") {
			env = env.With(s.env.Only(entry)...)
		} else {
			env = env.With(entry)
		}
	}
	set := func(value string, names ...string) {
		for _, name := range names {
			env = env.With("SLURM_" + name + "=" + value)
		}
	}
	t, launcher := s.tasks[rank], "127.0.0.1"
	var neighbours, nodes []string
	for i := range s.spread[t.node] {
		neighbours = append(neighbours, strconv.Itoa(rank-t.local+i))
	}
	listed := splitList(s.env.Get("SLURM_JOB_NODELIST"))
	for _, seat := range s.seats {
		nodes = append(nodes, slices.Concat(listed, s.hosts)[seat.host])
	}
	if s.roster != nil {
		launcher = s.roster.Hosts[s.roster.Rank].Address.String()
	}
	set(strconv.Itoa(rank), "PROCID")
	set(strconv.Itoa(t.local), "LOCALID")
	set(strconv.Itoa(t.node), "NODEID")
	set(strconv.Itoa(len(s.tasks)), "NTASKS", "NPROCS", "STEP_NUM_TASKS")
	set(sbatch.PerNode(s.spread), "TASKS_PER_NODE", "STEP_TASKS_PER_NODE")
	set(strings.Join(neighbours, ","), "GTIDS")
	set(s.run.Step, "STEP_ID", "STEPID")
	set(strings.Join(nodes, ","), "STEP_NODELIST")
	set(strconv.Itoa(len(s.seats)), "STEP_NUM_NODES", "NNODES")
	set(s.hostOf(rank), "TOPOLOGY_ADDR")
	set(launcher, "LAUNCH_NODE_IPADDR", "SRUN_COMM_HOST")
	distribution := "cyclic"
	if len(s.tasks) > len(s.seats) {
		distribution = "block"
	}
	set(cmp.Or(env.Get("SLURM_DISTRIBUTION"), distribution), "DISTRIBUTION")
	if s.cpusPerTask > 0 {
		set(strconv.Itoa(s.cpusPerTask), "CPUS_PER_TASK")
	}
	if cards := gang.WithCards(s.env, s.seats[t.node].cards).Get("CUDA_VISIBLE_DEVICES"); cards != "" {
		set(cards, "STEP_GPUS")
	}
	return env.With("SLURMD_NODENAME="+s.hostOf(rank), environ.TaskPID, environ.TaskVariable+"="+statedir.NewID())
}
