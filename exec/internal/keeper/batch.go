package keeper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/host/proc"
	"hecate/internal/protocol/wire"
)

// Batch holds the extra settings that an attempt needs to run under Slurm.
type Batch struct {
	// Stage is a directory that compute nodes can see. They must also see the attempt's directory.
	Stage string `cbor:"Stage"`
	// Keeper is a command that calls KeepBatch on a compute node. It is given one more argument.
	Keeper []string `cbor:"Keeper"`
	// Options are passed to sbatch.
	Options []string `cbor:"Options"`
	// Attempts with the same Array are submitted together, each as task Index. At most Limit of them run at once;
	// zero means no limit.
	Array string `cbor:"Array,omitempty"`
	Index int64  `cbor:"Index,omitempty"`
	Limit int    `cbor:"Limit,omitempty"`
	// Env goes on top of the variables that Slurm sets.
	Env []string `cbor:"Env,omitempty"`
}

// A piece is one sbatch submission: a job, or part of an array. These are the names of the files through which the
// login host and the compute nodes communicate.
const (
	// Tasks is a directory of the piece, with a symlink from each task's index to its attempt's directory.
	Tasks = "tasks"
	// Events is a directory of the piece. It gets an empty file, named by a task's index and one of the suffixes
	// Begun and Ended, for each event. One listing therefore covers all the tasks.
	Events = "events"
	Begun  = ".begun"
	Ended  = ".ended"
	// EnvName is the piece's file that holds sbatch's environment, with a NUL between entries.
	EnvName = "environment"
	// PlainIndex is the index of a job that is not an array.
	PlainIndex = "job"

	// These files are in the attempt's directory.
	SpecName   = "spec"   // its Spec
	PieceName  = "piece"  // a symlink to its entry in Tasks
	CancelName = "cancel" // exists if it is to be cancelled
	UsageName  = "usage"  // its latest Usage
)

// These periods are long, to keep the load on a shared file system small.
const (
	cancelPoll  = 2 * time.Second
	usagePeriod = 20 * time.Second
)

// ReadSpec returns the spec that was saved in an attempt's directory.
func ReadSpec(dir string) (Spec, error) {
	data, err := os.ReadFile(filepath.Join(dir, SpecName))
	if err != nil {
		return Spec{}, err
	}
	return wire.Unmarshal[Spec](data)
}

// RunBatch is the body of a Slurm job. It runs the piece's attempt for this array index, and returns its exit status.
func RunBatch(piece string) (int, error) {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	index := cmp.Or(os.Getenv("SLURM_ARRAY_TASK_ID"), PlainIndex)
	dir, err := os.Readlink(filepath.Join(piece, Tasks, index))
	if err != nil {
		return 0, fmt.Errorf("this job was withdrawn, or its node does not see the stage directory: %w", err)
	}
	spec, err := ReadSpec(dir)
	if owner, _ := os.Readlink(filepath.Join(dir, PieceName)); err == nil && owner != filepath.Join(piece, Tasks, index) {
		err = errors.New("another Slurm job has taken its place")
	}
	var r register
	defer r.close()
	if err == nil {
		err = r.claim(dir, slurmClaim+os.Getenv("SLURM_JOB_ID"))
	}
	if err != nil {
		return 0, fmt.Errorf("this job is not started: %w", err)
	}
	// squeue reports these events too, only later, so a failed write is harmless.
	tell := func(event string) { _ = os.WriteFile(filepath.Join(piece, Events, index+event), nil, 0o600) }
	tell(Begun)
	defer tell(Ended)
	if submitted, err := os.ReadFile(filepath.Join(piece, EnvName)); err == nil { // version 1.0 wrote none
		spec.Env = withSiteVariables(spec.Env, strings.Split(string(submitted), "\x00"), os.Environ())
	}
	a := newAttempt(underSlurm(spec, os.Environ()))
	go a.serveThroughFiles()
	a.run(ctx, &r, host{adopts: proc.AdoptOrphans()})
	return a.result.Code, nil
}

// withSiteVariables applies to a job's environment the changes that the cluster made between sbatch and the compute
// node, as a TaskProlog or a gres plugin does. A variable that the job has overridden keeps the job's value.
func withSiteVariables(job, submitted, arrived environ.Env) environ.Env {
	for _, entry := range arrived.Without("PWD", "OLDPWD", "SHLVL", "_") { // the batch script's shell sets these
		name, value, _ := strings.Cut(entry, "=")
		before, existed := submitted.Lookup(name)
		own, set := job.Lookup(name)
		overridden := set && own != before
		if !existed || value != before && !overridden {
			job = job.With(entry)
		}
	}
	return job
}

// underSlurm completes a spec with what is known only on the compute node. own is the keeper's environment.
func underSlurm(spec Spec, own environ.Env) Spec {
	given := own.Only(
		"SLURM*", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "TMPDIR", "HOSTNAME", "ENVIRONMENT",
	)
	spec.Env = environ.Env(spec.Env).With(given...).With(spec.Batch.Env...)
	if spec.Traits != nil { // sbatch ran with the resource limits, and the cluster has chosen which to pass on
		spec.Traits = &environ.Traits{Umask: spec.Traits.Umask}
	}
	names := strings.NewReplacer(
		"${SLURM_JOB_ID}", own.Get("SLURM_JOB_ID"),
		"${SLURMD_NODENAME}", own.Get("SLURMD_NODENAME"),
		"${SLURM_ARRAY_JOB_ID}", cmp.Or(own.Get("SLURM_ARRAY_JOB_ID"), own.Get("SLURM_JOB_ID")),
	)
	spec.Stdout, spec.Stderr = names.Replace(spec.Stdout), names.Replace(spec.Stderr)
	return spec
}

// serveThroughFiles watches for a cancel and reports usage through the attempt's directory, since no agent can reach
// a compute node. It also forwards the signals that a script may have asked Slurm for, to warn of its time limit.
func (a *attempt) serveThroughFiles() {
	warnings := make(chan os.Signal, 1)
	signal.Notify(warnings, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGINT)
	cancel, usage := time.NewTicker(cancelPoll), time.NewTicker(usagePeriod)
	for {
		select {
		case <-a.done:
			return
		case warning := <-warnings:
			if members := descendants(); len(members) > 0 {
				leader, _ := os.FindProcess(members[0].PID) // it cannot fail on Unix
				_ = leader.Signal(warning)
			}
		case <-cancel.C:
			if CancelRequested(a.spec.Dir) {
				a.cancel()
			}
		case <-usage.C:
			used, _ := Inspect(a.started)
			used.Memory = a.meter.present.Load()
			data, _ := wire.Marshal(used)
			_ = os.WriteFile(filepath.Join(a.spec.Dir, UsageName), data, 0o600)
		}
	}
}

// slurmClaim, followed by the Slurm job's id, is the claimant of an attempt under Slurm.
const slurmClaim = "slurm-"

// SlurmID returns the id of the Slurm job that has started the attempt in dir.
func SlurmID(dir string) string { return strings.TrimPrefix(Lookup(dir).Claimant, slurmClaim) }

// CancelRequested reports whether the attempt in dir has been asked to end.
func CancelRequested(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, CancelName))
	return err == nil
}
