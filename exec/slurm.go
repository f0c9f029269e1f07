package exec

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"time"

	"hecate/exec/internal/keeper"
	"hecate/internal/host/concurrent"
	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
	"hecate/internal/slurm"
)

// Slurm submits attempts to a cluster from its login host. On a compute node each attempt runs under a keeper, which
// leaves the output and the result in a shared directory. That keeps the load on Slurm low: one squeue covers all
// attempts, runs less often as time passes, and does not run at all without attempts.
type Slurm struct {
	client slurm.Client
	lock   string // the path of the lock that a running sbatch holds
	stop   func()
	// wakeCommands and wakeScan cut short the pauses of the two loops.
	wakeCommands, wakeScan chan struct{}

	// mu guards the rest. Unexported methods that take no context expect it to be held, except scan and locked.
	mu sync.Mutex
	// tasks holds the attempts that have not ended, and pieces their submissions. Both are keyed by directory.
	tasks  map[string]*task
	pieces map[string]*piece
	// abandoned holds the scripts of pieces that were dropped without an id. Slurm may yet turn out to have them.
	abandoned map[string]bool
	// toCancel holds the ids that scancel has yet to be given.
	toCancel []string
	// The next squeue runs at pollAt, and the one after that pollPause later.
	pollAt, polledAt time.Time
	pollPause        time.Duration
	// No sbatch runs before submitAt.
	submitAt time.Time
	backoff  time.Duration
	// maxTasks, unless zero, caps the size of a piece. It is lowered when a submit limit is hit.
	maxTasks int
	limits   *slurm.Limits // nil until the first array is submitted
}

// NewSlurm returns the slurm executor. It calls env each time that it needs the login environment.
func NewSlurm(config Config, env func() []string) *Slurm {
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	s := &Slurm{
		client:       slurm.Client{Env: func() environ.Env { return env() }},
		lock:         filepath.Join(config.Sockets, "sbatch.lock"),
		wakeCommands: make(chan struct{}, 1),
		wakeScan:     make(chan struct{}, 1),
		tasks:        map[string]*task{},
		pieces:       map[string]*piece{},
		abandoned:    map[string]bool{},
		stop: func() {
			cancel()
			loops.Wait()
		},
	}
	// The loops are separate so that an unresponsive Slurm controller delays no result.
	loops.Go(func() { s.repeat(ctx, s.wakeCommands, func() { s.runCommands(ctx) }) })
	loops.Go(func() { s.repeat(ctx, s.wakeScan, s.scan) })
	return s
}

// loopPeriod is how often the loops look for work, while there are attempts.
const loopPeriod = 500 * time.Millisecond

func (s *Slurm) repeat(ctx context.Context, wake <-chan struct{}, step func()) {
	for ctx.Err() == nil {
		step()
		var next <-chan time.Time
		s.locked(func() {
			if len(s.tasks)+len(s.toCancel) > 0 {
				next = time.After(loopPeriod)
			}
		})
		select {
		case <-ctx.Done():
		case <-wake:
		case <-next:
		}
	}
}

func (s *Slurm) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// runCommands makes all the calls to Slurm, one at a time.
func (s *Slurm) runCommands(ctx context.Context) {
	s.cancelPending(ctx)
	s.submit(ctx)
	s.poll(ctx)
}

// Start implements Executor. It needs spec.Batch, and its Process is Held.
func (s *Slurm) Start(_ context.Context, spec Spec) (Process, error) {
	t := &task{executor: s, spec: spec, addedAt: time.Now(), changed: make(chan struct{}, 1), done: make(chan struct{})}
	saved, err := keeper.ReadSpec(spec.Dir)
	result, ended := Recorded(spec.Dir)
	switch {
	case err == nil: // an earlier executor had the attempt
		t.spec = saved
	case ended:
		_, t.begun = Began(spec.Dir)
		t.result = result
		close(t.done)
		return t, nil
	default:
		if err := saveSpec(spec); err != nil {
			return nil, err
		}
	}
	link, _ := os.Readlink(filepath.Join(spec.Dir, keeper.PieceName))
	s.locked(func() {
		s.tasks[spec.Dir] = t
		s.retrySoon()
		if link != "" {
			s.adopt(t, filepath.Dir(filepath.Dir(link)), filepath.Base(link))
		}
	})
	concurrent.Wake(s.wakeCommands)
	concurrent.Wake(s.wakeScan)
	return t, nil
}

func saveSpec(spec Spec) error {
	data, err := wire.Marshal(spec)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(spec.Dir, 0o700); err != nil {
		return err
	}
	return statedir.WriteFile(filepath.Join(spec.Dir, keeper.SpecName), data)
}

// Close implements Executor.
func (s *Slurm) Close() { s.stop() }

// Handed reports whether the attempt in dir has been given to a Slurm executor, and has not ended.
func Handed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, keeper.SpecName))
	return err == nil
}

// KeepBatch makes this process a Slurm job, given the argument that Batch.Keeper received. It returns the exit status.
func KeepBatch(arg string) (int, error) { return keeper.RunBatch(arg) }
