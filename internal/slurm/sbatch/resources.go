package sbatch

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

func count(value string) (int, error) {
	n, err := strconv.ParseUint(value, 10, 20)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("%q is not a number above zero", value)
	}
	return int(n), nil
}

func counted(into *int) func(string) error {
	return func(value string) (err error) {
		*into, err = count(value)
		return err
	}
}

// cards reads "2" or "a100:2". A card's model is not a need here.
func cards(into *int) func(string) error {
	return func(value string) error {
		if value = value[strings.LastIndexByte(value, ':')+1:]; value == "0" {
			return nil
		}
		return counted(into)(value)
	}
}

// megabytes reads a size, in MB unless it has a unit, and rounds it up to whole MB.
func megabytes(into *int64) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseUint(value, 10, 30)
		size := int64(n) * units.MB
		if err != nil {
			size, err = units.ParseBytes(value)
		}
		*into = (size + units.MB - 1) / units.MB
		return err
	}
}

// resources works out slots, cards and memory, which Slurm lets depend on each other.
func (s *Script) resources() error {
	tresLine := s.given["tres-per-task"].Line
	var tasks, perTask, tresCPUs, perGPU, gpus, gpusPerTask int
	var memory, perCPU, memoryPerGPU int64
	if err := cmp.Or(
		s.take("tasks-per-node", counted(&tasks)), s.take("ntasks-per-node", counted(&tasks)), s.take("ntasks", counted(&tasks)),
		s.take("tres-per-task", func(value string) error { return s.tres(value, &tresCPUs, &gpusPerTask) }),
		s.take("cpus-per-task", counted(&perTask)), s.take("cpus-per-gpu", counted(&perGPU)),
		s.take("gres", func(value string) error { return s.gres(value, &gpus) }),
		s.take("gpus-per-node", cards(&gpus)), s.take("gpus", cards(&gpus)), s.take("gpus-per-task", cards(&gpusPerTask)),
		s.take("mem", megabytes(&memory)), s.take("mem-per-cpu", megabytes(&perCPU)), s.take("mem-per-gpu", megabytes(&memoryPerGPU)),
	); err != nil {
		return err
	}
	if perTask > 0 && tresCPUs > 0 && perTask != tresCPUs {
		s.notice(tresLine, "--tres-per-task has cpu=%d, which conflicts with --cpus-per-task=%d; hecate uses %[2]d", tresCPUs, perTask)
	}
	perTask = cmp.Or(perTask, tresCPUs)
	if memory+perCPU+memoryPerGPU != max(memory, perCPU, memoryPerGPU) {
		return errors.New("--mem, --mem-per-cpu and --mem-per-gpu exclude each other")
	}
	s.Slurm.Tasks, s.Slurm.PerTask = tasks, perTask > 0
	gpus = max(gpus, gpusPerTask*max(tasks, 1))
	cpus := max(max(tasks, 1)*max(perTask, 1), perGPU*gpus)
	memory += perCPU*int64(cpus) + memoryPerGPU*int64(gpus)
	var errs []error
	if s.Slurm.GPUs, s.Slurm.Memory = gpus, memory*units.MB; tasks+perTask+perGPU > 0 {
		s.Slurm.CPUs = cpus
		errs = append(errs, s.set("cpus", strconv.Itoa(cpus)))
	}
	if gpus > 0 {
		errs = append(errs, s.set("gpus", strconv.Itoa(gpus)))
	}
	if memory > 0 { // zero is Slurm's "all of it": no limit
		errs = append(errs, s.set("mem", strconv.FormatInt(memory, 10)+"M"))
	}
	return errors.Join(errs...)
}

func (s *Script) gres(value string, gpus *int) error {
	for resource := range strings.SplitSeq(value, ",") {
		parts := strings.Split(strings.TrimPrefix(resource, "gres/"), ":")
		switch n, err := strconv.Atoi(parts[len(parts)-1]); {
		case strings.EqualFold(parts[0], "none"):
		case parts[0] != "gpu":
			return s.needCluster("asks for the resource %s", resource)
		case err != nil:
			*gpus++
		default:
			*gpus += n
		}
	}
	return nil
}

// tres reads a list such as "cpu=4,gres/gpu:a100=1". Slurm 23.02 has ":" for "=".
func (s *Script) tres(value string, cpus, gpus *int) error {
	for resource := range strings.SplitSeq(strings.ReplaceAll(value, "=", ":"), ",") {
		var err error
		switch tresName(resource) {
		case "":
			err = fmt.Errorf("%q has an empty resource name; write a list such as cpu=4,gres/gpu=1", value)
		case "cpu":
			err = counted(cpus)(strings.TrimPrefix(resource, "cpu:"))
		default:
			err = s.gres(resource, gpus)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func tresName(resource string) string {
	name, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimPrefix(resource, "gres/"), "=", ":"), ":")
	return name
}

var slurmTime = text.NewPattern(`^(?:(\d{1,4})-)?(\d{0,6})(?::(\d{1,6}))?(?::(\d{1,6}))?$`)

// time reads Slurm's forms, which round up to minutes, and also "2h".
func (s *Script) time(value string) error {
	if lower := strings.ToLower(value); lower == "unlimited" || lower == "infinite" || lower == "-1" {
		return nil
	}
	switch limit, ok := ParseTime(value); {
	case !ok:
		return s.set("time", value)
	case limit == 0:
		return nil
	default:
		return s.set("time", strconv.Itoa(int((limit+time.Minute-1)/time.Minute))+"m")
	}
}

// ParseTime reads a time limit in one of Slurm's numeric forms.
func ParseTime(value string) (limit time.Duration, ok bool) {
	m := slurmTime().FindStringSubmatch(value)
	if m == nil || value == "" {
		return 0, false
	}
	fields := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if m[1] == "" && m[4] == "" { // minutes, or minutes:seconds
		fields = []time.Duration{0, time.Minute, time.Second, 0}
	}
	for i, unit := range fields {
		n, _ := strconv.Atoi(m[i+1]) // one that is left out is zero
		limit += time.Duration(n) * unit
	}
	return limit, true
}
