package slurmcli

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/slurm/sbatch"
)

// step is what srun starts inside a job: some copies of a command, all on the job's node.
type step struct {
	*command
	flags flags
	env   environ.Env
	run   sbatch.Run
	// cpusPerTask is zero unless it has been given. gpusPerTask is zero if all the tasks see all the step's cards.
	tasks, cpusPerTask, gpusPerTask int
	cards                           []string
}

// unheeded lists the options that are silently accepted in a step: hecate does what they ask without being told, or they
// concern only an allocation, where Slurm ignores them too.
var unheeded = strings.Fields(`account begin comment constraint contiguous dependency disable-status exclude hold immediate
	job-name jobid mail-type mail-user nice no-kill nodelist oversubscribe partition preserve-env priority pty qos quiet
	quit-on-interrupt relative reservation unbuffered verbose wckey`)

// heeded lists the options that a step carries out.
var heeded = strings.Fields(`chdir cpus-per-task error exact exclusive export gpus gpus-per-node gpus-per-task gres input
	kill-on-bad-exit label nodes ntasks ntasks-per-gpu ntasks-per-node open-mode output overcommit
	overlap tasks-per-node time wait`)

func (c *command) runStep(f flags, argv []string) error {
	s := &step{command: c, flags: f, env: os.Environ()}
	s.run = sbatch.RunOf(s.env)
	s.warnOfTheRest()
	gpus, err := s.measure()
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
	if (f.has("exclusive") || f.has("exact")) && !f.has("overlap") && !f.has("overcommit") {
		if s.cards, err = s.await(book, gpus); err != nil {
			return err
		}
	} else if gpus > 0 {
		s.cards = s.cards[:gpus]
	}
	return s.launch(argv)
}

func (s *step) warnOfTheRest() {
	var ignored []string
	for name := range s.flags {
		value := strings.ToLower(s.flags.last(name))
		harmless := value == "none" || name == "cpu-bind" && slices.Contains([]string{"no", "q", "quiet"}, value)
		if !harmless && !slices.Contains(heeded, name) && !slices.Contains(unheeded, name) {
			ignored = append(ignored, "--"+name)
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		s.warnf("ignored by hecate: %s", strings.Join(ignored, ", "))
	}
}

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

// measure works out the step's size, and returns how many cards it asks for. s.cards are then all the job's.
func (s *step) measure() (gpus int, err error) {
	var errs []error
	count := func(variable string, options ...string) int {
		n, err := s.count(variable, options...)
		errs = append(errs, err)
		return n
	}
	s.cards = splitList(s.env.Get("CUDA_VISIBLE_DEVICES"))
	gpus, nodes := count("", "gpus", "gpus-per-node", "gres"), count("", "nodes")
	asked := cmp.Or(count("", "ntasks", "ntasks-per-node", "tasks-per-node"),
		count("", "ntasks-per-gpu")*cmp.Or(gpus, len(s.cards)))
	s.tasks = max(1, cmp.Or(asked, count("SLURM_NTASKS")))
	s.cpusPerTask, s.gpusPerTask = count("SRUN_CPUS_PER_TASK", "cpus-per-task"), count("SLURM_GPUS_PER_TASK", "gpus-per-task")
	gpus = max(gpus, s.gpusPerTask*s.tasks)
	sized := (asked > 0 || s.flags.has("cpus-per-task")) && !s.flags.has("overcommit")
	switch cpus := count("SLURM_CPUS_ON_NODE"); {
	case cmp.Or(errs...) != nil:
		return 0, cmp.Or(errs...)
	case nodes > 1:
		return 0, s.errorf("Only allocated 1 nodes asked for %d", nodes)
	case sized && s.tasks*max(1, s.cpusPerTask) > cpus:
		return 0, s.cannotCreate("More processors requested than permitted")
	case gpus > len(s.cards) && gpus > count("SLURM_GPUS_ON_NODE"):
		return 0, s.cannotCreate("Invalid generic resource (gres) specification")
	case gpus > len(s.cards): // they are not NVIDIA's, and every task sees them all
		s.gpusPerTask = 0
		return 0, nil
	}
	return gpus, nil
}

// await waits until no other exclusive step has the cpus and the cards that this one needs, and returns those cards.
func (s *step) await(book stepBook, gpus int) ([]string, error) {
	total, _ := s.count("SLURM_CPUS_ON_NODE")
	perTask, _ := s.count("SLURM_CPUS_PER_TASK", "cpus-per-task")
	cpus := min(total, s.tasks*max(1, perTask))
	for waited := false; ; waited = true {
		taken, ok, err := book.take(cpus, total, gpus, len(s.cards))
		if err != nil || ok {
			cards := s.cards
			if gpus > 0 {
				cards = nil
			}
			for _, i := range taken {
				cards = append(cards, s.cards[i])
			}
			return cards, err
		}
		if !waited && !s.flags.has("quiet") {
			printError("srun: Job " + s.env.Get("SLURM_JOB_ID") +
				" step creation temporarily disabled, retrying (Requested nodes are busy)")
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// environment returns the variables of one task.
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
	ranks := make([]string, s.tasks)
	for i := range ranks {
		ranks[i] = strconv.Itoa(i)
	}
	set(strconv.Itoa(rank), "PROCID", "LOCALID")
	set(strconv.Itoa(s.tasks), "NTASKS", "NPROCS", "TASKS_PER_NODE", "STEP_NUM_TASKS", "STEP_TASKS_PER_NODE")
	set(strings.Join(ranks, ","), "GTIDS")
	set(s.run.Step, "STEP_ID", "STEPID")
	set(s.run.Node, "STEP_NODELIST")
	set("1", "STEP_NUM_NODES")
	set("127.0.0.1", "LAUNCH_NODE_IPADDR", "SRUN_COMM_HOST")
	set(cmp.Or(env.Get("SLURM_DISTRIBUTION"), "cyclic"), "DISTRIBUTION")
	if s.cpusPerTask > 0 {
		set(strconv.Itoa(s.cpusPerTask), "CPUS_PER_TASK")
	}
	if cards := s.cards; len(cards) > 0 {
		set(strings.Join(cards, ","), "STEP_GPUS")
		if s.gpusPerTask > 0 {
			cards = cards[rank*s.gpusPerTask:][:s.gpusPerTask]
		}
		env = env.With("CUDA_VISIBLE_DEVICES=" + strings.Join(cards, ","))
	}
	return env.With(environ.TaskPID)
}
