package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/render/units"
)

// resources holds the directives for cpus, GPUs and memory. A field is zero if its directive was not given.
type resources struct {
	tasks, tasksPerNode, tasksPerGPU int
	cpusPerTask, cpusPerGPU          int
	// tresCPUs is the cpu count in --tres-per-task.
	tresCPUs int
	// gpus is for each node, and gpusInAll for the job.
	gpus, gpusInAll, gpusPerTask int
	// Memory is in MB.
	memory, memoryPerCPU, memoryPerGPU int64
}

// translateResources sets the cpus, GPUs and memory of each node. Slurm lets each be given in terms of the others, so their
// directives are handled together.
func (s *Script) translateResources() error {
	r, err := s.readResources()
	if err != nil {
		return err
	}
	nodes := max(1, s.Slurm.Nodes)
	r.tasks, r.gpus = cmp.Or(r.tasks, r.tasksPerNode*nodes), cmp.Or(divideUp(r.gpusInAll, nodes), r.gpus)
	switch {
	case r.tasksPerGPU > 0 && r.tasks == 0:
		r.tasks = r.tasksPerGPU * r.gpus * nodes
	case r.tasksPerGPU > 0 && r.gpus == 0:
		r.gpus = divideUp(r.tasks, r.tasksPerGPU*nodes)
	}
	if r.tasksPerGPU > 0 && r.tasks == 0 {
		return errors.New("--ntasks-per-gpu needs a number of GPUs, or --ntasks")
	}
	tasks := max(divideUp(r.tasks, nodes), 1)
	gpus := max(r.gpus, r.gpusPerTask*tasks)
	cpus := max(tasks*max(r.cpusPerTask, 1), r.cpusPerGPU*gpus)
	megabytes := r.memory + r.memoryPerCPU*int64(cpus) + r.memoryPerGPU*int64(gpus)

	s.Slurm.Tasks = r.tasks
	s.Slurm.PerTask = r.cpusPerTask > 0
	s.Slurm.GPUs = gpus
	s.Slurm.Memory = megabytes * units.MB
	var errs []error
	if r.tasks > 0 || r.cpusPerTask > 0 || r.cpusPerGPU > 0 {
		s.Slurm.CPUs = cpus
		errs = append(errs, s.set("cpus", strconv.Itoa(cpus)))
	}
	if gpus > 0 {
		errs = append(errs, s.set("gpus", strconv.Itoa(gpus)))
	}
	if megabytes > 0 { // in Slurm, zero means all of the node's memory, so hecate sets no limit
		errs = append(errs, s.set("mem", strconv.FormatInt(megabytes, 10)+"M"))
	}
	return errors.Join(errs...)
}

// readResources parses the resource directives. Where two set the same field, the later in this list wins.
func (s *Script) readResources() (resources, error) {
	var r resources
	tresLine := s.pending["tres-per-task"].Line
	err := s.apply([]handler{
		{"tasks-per-node", storeCount(&r.tasksPerNode)},
		{"ntasks-per-node", storeCount(&r.tasksPerNode)},
		{"ntasks", storeCount(&r.tasks)},
		{"ntasks-per-gpu", storeCount(&r.tasksPerGPU)},
		{"tres-per-task", func(value string) error { return s.tres(value, &r) }},
		{"cpus-per-task", storeCount(&r.cpusPerTask)},
		{"cpus-per-gpu", storeCount(&r.cpusPerGPU)},
		{"gres", func(value string) error { r.gpus = s.gres(value); return nil }},
		{"gpus-per-node", storeGPUs(&r.gpus)},
		{"gpus", storeGPUs(&r.gpusInAll)},
		{"gpus-per-task", storeGPUs(&r.gpusPerTask)},
		{"mem", storeMegabytes(&r.memory)},
		{"mem-per-cpu", storeMegabytes(&r.memoryPerCPU)},
		{"mem-per-gpu", storeMegabytes(&r.memoryPerGPU)},
	})
	if err != nil {
		return r, err
	}
	if r.memory+r.memoryPerCPU+r.memoryPerGPU != max(r.memory, r.memoryPerCPU, r.memoryPerGPU) { // more than one is set
		return r, errors.New("--mem, --mem-per-cpu and --mem-per-gpu exclude each other")
	}
	if r.cpusPerTask > 0 && r.tresCPUs > 0 && r.cpusPerTask != r.tresCPUs {
		s.notice(tresLine, "--tres-per-task has cpu=%d, which conflicts with --cpus-per-task=%d; hecate uses %[2]d",
			r.tresCPUs, r.cpusPerTask)
	}
	r.cpusPerTask = cmp.Or(r.cpusPerTask, r.tresCPUs)
	return r, nil
}

// gres returns the number of GPUs in a --gres list such as "gpu:a100:2". Any other resource requires a cluster.
func (s *Script) gres(value string) (gpus int) {
	for resource := range strings.SplitSeq(value, ",") {
		parts := strings.Split(strings.TrimPrefix(resource, "gres/"), ":")
		if parts[0] == "" || strings.EqualFold(parts[0], "none") {
			continue
		}
		if parts[0] != "gpu" {
			s.requireCluster("asks for the resource %s", resource)
			break
		}
		n, err := strconv.Atoi(parts[len(parts)-1])
		if err != nil { // no count is given
			n = 1
		}
		gpus += n
	}
	return gpus
}

// tres parses a --tres-per-task list such as "cpu=4,gres/gpu:a100=1". Slurm 23.02 writes ":" instead of "=".
func (s *Script) tres(value string, r *resources) error {
	for resource := range strings.SplitSeq(strings.ReplaceAll(value, "=", ":"), ",") {
		switch tresName(resource) {
		case "":
			return fmt.Errorf("%q has an empty resource name; write a list such as cpu=4,gres/gpu=1", value)
		case "cpu":
			cpus, err := parseCount(strings.TrimPrefix(resource, "cpu:"))
			if err != nil {
				return err
			}
			r.tresCPUs = cpus
		default:
			r.gpusPerTask += s.gres(resource)
		}
	}
	return nil
}

// tresName returns the resource that an item of --tres-per-task names: "gpu" for "gres/gpu:a100=1".
func tresName(item string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(item, "gres/"), "=", ":"), ":")
	return name
}

func parseCount(value string) (int, error) {
	n, err := strconv.ParseUint(value, 10, 20)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a number above zero", value)
	}
	return int(n), nil
}

func storeCount(into *int) func(string) error {
	return func(value string) (err error) {
		*into, err = parseCount(value)
		return err
	}
}

// storeGPUs parses "2" or "a100:2". It ignores the model, and a count of zero.
func storeGPUs(into *int) func(string) error {
	return func(value string) error {
		count := value[strings.LastIndexByte(value, ':')+1:]
		if count == "0" {
			return nil
		}
		return storeCount(into)(count)
	}
}

// storeMegabytes parses a size, which is in MB unless it has a unit, and rounds it up to whole MB.
func storeMegabytes(into *int64) func(string) error {
	return func(value string) error {
		if n, err := strconv.ParseUint(value, 10, 30); err == nil {
			*into = int64(n)
			return nil
		}
		size, err := units.ParseBytes(value)
		*into = (size + units.MB - 1) / units.MB
		return err
	}
}

func divideUp(a, b int) int { return (a + b - 1) / b }
