package sbatch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"hecate/internal/render/text"
	"hecate/internal/slurm/getopt"
)

// Directive is one sbatch option.
type Directive struct {
	// Name is the option's long name, without dashes.
	Name  string `cbor:"Name"`
	Value string `cbor:"Value"`
	// Line is the line in the script, or zero for an option from a flag or a variable.
	Line int `cbor:"Line"`
}

// SharedOptions lists the options that both sbatch and srun have, as getopt.NewSpec reads them.
const SharedOptions = `account/A= acctg-freq= bb= bbf= begin/b= chdir/D= cluster-constraint= clusters/M= comment=
	constraint/C= container= contiguous core-spec/S= cores-per-socket= cpu-freq= cpus-per-gpu= cpus-per-task/c= deadline=
	delay-boot= dependency/d= distribution/m= error/e= exclude/x= exclusive? export= extra-node-info/B= gid= gpu-bind=
	gpu-freq= gpus/G= gpus-per-node= gpus-per-socket= gpus-per-task= gres= gres-flags= help/h hint= hold/H input/i=
	job-name/J= licenses/L= mail-type= mail-user= mcs-label= mem= mem-bind= mem-per-cpu= mem-per-gpu= mincpus= network=
	nice? no-kill/k? nodefile/F= nodelist/w= nodes/N= ntasks/n= ntasks-per-core= ntasks-per-gpu= ntasks-per-node=
	ntasks-per-socket= open-mode= output/o= overcommit/O oversubscribe/s partition/p= power= prefer= priority= profile=
	propagate? qos/q= quiet/Q reboot reservation= signal= sockets-per-node= spread-job switches= tasks-per-node= test-only
	thread-spec= threads-per-core= time/t= time-min= tmp= uid= usage use-min-nodes verbose/v version/V wckey=
	` + newerOptions

// newerOptions were added in Slurm 23 to 25.
const newerOptions = `consolidate-segments container-id= container-type= extra= oom-kill-step? resources= resv-ports?
	segment= spread-segments stepmgr tres-bind= tres-per-task= `

// WithShared returns the options of sbatch or srun, given the command's own.
func WithShared(own string) getopt.Spec {
	spec := getopt.NewSpec(SharedOptions + own)
	spec.Newer = slices.Collect(maps.Keys(getopt.NewSpec(newerOptions + "help usage version wrap").Long))
	return spec
}

// Spec returns the options of sbatch.
var Spec = sync.OnceValue(func() getopt.Spec {
	return WithShared(`array/a= batch= export-file= get-user-env? ignore-pbs kill-on-invalid-dep= no-requeue parsable requeue
		wait/W wait-all-nodes= wrap=`)
})

// parseDirectives parses the words of all the directives as one command line, so a value may be on the next line.
func parseDirectives(words []word) (all []Directive, err error) {
	args := make([]string, len(words))
	for i, w := range words {
		args[i] = w.text
	}
	spec := Spec()
	spec.Lenient = true
	options, rest, err := spec.Parse(args, false)
	if fault, ok := errors.AsType[*getopt.Error](err); ok {
		return nil, &Error{Line: words[fault.Index].line, Syntax: fault, cause: explain(fault, args[fault.Index])}
	}
	if len(rest) > 0 {
		return nil, &Error{Line: words[len(words)-len(rest)].line, cause: notAnOption(rest[0])}
	}
	for _, o := range options {
		all = append(all, Directive{Name: o.Name, Value: o.Value, Line: words[o.Index].line})
	}
	return all, nil
}

func explain(fault *getopt.Error, arg string) error {
	switch {
	case fault.NoValue:
		return fmt.Errorf("--%s needs a value", fault.Name)
	case len(fault.Candidates) > 0:
		return fmt.Errorf("--%s could be %s", fault.Name, text.List(fault.Candidates, 4))
	case fault.Name != "":
		return text.Unknown("option", fault.Name, slices.Sorted(maps.Keys(Spec().Long)))
	}
	return notAnOption(arg)
}

func notAnOption(arg string) error {
	return fmt.Errorf("%q is not an option; a value with spaces goes in quotes", arg)
}

// Error is a fault in one directive.
type Error struct {
	// Line is zero for a flag or a variable.
	Line int
	// Directive has the faulty value, if that is the fault. Syntax is set if getopt has found it.
	Directive Directive
	Syntax    *getopt.Error
	cause     error
}

func (e *Error) Error() string {
	if e.Directive.Name != "" {
		return fmt.Sprintf("%s--%s: %v", linePrefix(e.Line), e.Directive.Name, e.cause)
	}
	return linePrefix(e.Line) + e.cause.Error()
}
