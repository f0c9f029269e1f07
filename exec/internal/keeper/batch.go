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

// Batch is what an attempt needs besides, to run under Slurm.
type Batch struct {
	// Stage is a directory that compute nodes see, as they must the attempt's own.
	Stage string `cbor:"Stage"`
	// Keeper is a command that calls KeepBatch there, given one more argument.
	Keeper []string `cbor:"Keeper"`
	// Options are sbatch's.
	Options []string `cbor:"Options"`
	// Attempts with the same Array go to Slurm together, each as its Index. Limit of them may run at once, or all if that is zero.
	Array string `cbor:"Array,omitempty"`
	Index int64  `cbor:"Index,omitempty"`
	Limit int    `cbor:"Limit,omitempty"`
	// Env goes on top of the variables that Slurm sets.
	Env []string `cbor:"Env,omitempty"`
}

// A piece is one submission. Its directory has, for each task, a symlink in Tasks to the attempt's
// directory, and a file in Events once that has begun or ended, so that one listing tells of them all.
// The attempt's directory has its Spec, a link back to the piece, and perhaps a request to cancel.
const (
	Tasks      = "tasks"
	Events     = "events"
	Begun      = ".begun"
	Ended      = ".ended"
	SpecName   = "spec"
	PieceName  = "piece"
	CancelName = "cancel"
	UsageName  = "usage"
	// EnvName is the file of a piece that holds sbatch's environment, with a NUL between entries.
	EnvName = "environment"
	// PlainIndex stands for the index of a job that is no array.
	PlainIndex = "job"
)

// These keep a running job's use of a shared file system small.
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

// RunBatch is a Slurm job: it runs the one attempt of a piece that this job or task stands for, and returns its exit status.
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
	tell := func(event string) { _ = os.WriteFile(filepath.Join(piece, Events, index+event), nil, 0o600) } // squeue tells too, only later
	tell(Begun)
	defer tell(Ended)
	if submitted, err := os.ReadFile(filepath.Join(piece, EnvName)); err == nil { // version 1.0 wrote none
		spec.Env = withSiteVariables(spec.Env, strings.Split(string(submitted), "\x00"), os.Environ())
	}
	a := newAttempt(underSlurm(spec, os.Environ()))
	go a.attend()
	a.run(ctx, &r, setting{adopts: proc.AdoptOrphans()})
	return a.result.Code, nil
}

// withSiteVariables applies to a job's environment what the cluster changed between sbatch and the
// compute node, as a TaskProlog or a gres plugin does. A variable that the job has replaced stays the job's.
func withSiteVariables(job, submitted, arrived environ.Env) environ.Env {
	for _, entry := range arrived.Without("PWD", "OLDPWD", "SHLVL", "_") { // the batch script's shell sets these
		name, value, _ := strings.Cut(entry, "=")
		before, existed := submitted.Lookup(name)
		if own, set := job.Lookup(name); !existed || value != before && (!set || own == before) {
			job = job.With(entry)
		}
	}
	return job
}

// underSlurm gives a spec what is known only on the compute node.
func underSlurm(spec Spec, own environ.Env) Spec {
	given := own.Only("SLURM*", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "TMPDIR", "HOSTNAME", "ENVIRONMENT")
	spec.Env = environ.Env(spec.Env).With(given...).With(spec.Batch.Env...)
	if spec.Traits != nil { // sbatch had the limits, and the cluster has chosen which to pass on
		spec.Traits = &environ.Traits{Umask: spec.Traits.Umask}
	}
	names := strings.NewReplacer("${SLURM_JOB_ID}", own.Get("SLURM_JOB_ID"), "${SLURMD_NODENAME}", own.Get("SLURMD_NODENAME"),
		"${SLURM_ARRAY_JOB_ID}", cmp.Or(own.Get("SLURM_ARRAY_JOB_ID"), own.Get("SLURM_JOB_ID")))
	spec.Stdout, spec.Stderr = names.Replace(spec.Stdout), names.Replace(spec.Stderr)
	return spec
}

// attend does through the attempt's directory what an agent would through a socket. It also
// passes on the signals that a script may have asked Slurm for, as a warning of its time limit.
func (a *attempt) attend() {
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

// slurmClaim begins the claim of a keeper under Slurm, and its job id ends it.
const slurmClaim = "slurm-"

// SlurmID returns the id of the Slurm job that has started the attempt in dir.
func SlurmID(dir string) string { return strings.TrimPrefix(Lookup(dir).Claimant, slurmClaim) }

// CancelRequested reports whether the attempt in dir is to be ended.
func CancelRequested(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, CancelName))
	return err == nil
}
