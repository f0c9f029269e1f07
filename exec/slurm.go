package exec

import (
	"cmp"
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

// Slurm hands attempts to a cluster, from its login host. On a compute node each runs under a
// keeper like any other, which leaves its output and its result in a directory that both see.
// So little is asked of Slurm: one squeue for all attempts, less often as time goes by, and none without any.
type Slurm struct {
	client slurm.Client
	lock   string // held by an sbatch that runs
	stop   func()
	// work and look cut short the pauses of its two loops.
	work, look chan struct{}

	mu sync.Mutex
	// tasks holds the attempts that have not ended, by directory.
	tasks  map[string]*task
	pieces map[string]*piece
	// strays holds the scripts of pieces that were given up, and unwanted the ids that are still to be cancelled.
	strays   map[string]bool
	unwanted []string
	// The next squeue is at pollAt, and the one after pollPause later.
	pollAt, polledAt time.Time
	pollPause        time.Duration
	// No sbatch runs before submitAt. mostTasks is lowered when a submit limit is met.
	submitAt  time.Time
	backoff   time.Duration
	mostTasks int
	limits    *slurm.Limits
}

// NewSlurm returns the slurm executor. env returns the login's environment, each time that it is needed.
func NewSlurm(config Config, env func() []string) *Slurm {
	ctx, cancel := context.WithCancel(context.Background())
	var loops sync.WaitGroup
	s := &Slurm{
		client: slurm.Client{Env: func() environ.Env { return env() }}, lock: filepath.Join(config.Sockets, "sbatch.lock"),
		work: make(chan struct{}, 1), look: make(chan struct{}, 1), tasks: map[string]*task{}, pieces: map[string]*piece{}, strays: map[string]bool{},
		stop: func() {
			cancel()
			loops.Wait()
		},
	}
	// They are apart so that a controller that does not answer keeps no result waiting.
	loops.Go(func() { s.repeat(ctx, s.work, func() { s.talk(ctx) }) })
	loops.Go(func() { s.repeat(ctx, s.look, s.scan) })
	return s
}

// beat is how often the loops look for work, while there is any attempt.
const beat = 500 * time.Millisecond

func (s *Slurm) repeat(ctx context.Context, hurry <-chan struct{}, step func()) {
	for ctx.Err() == nil {
		step()
		var next <-chan time.Time
		s.locked(func() {
			if len(s.tasks)+len(s.unwanted) > 0 {
				next = time.After(beat)
			}
		})
		select {
		case <-ctx.Done():
		case <-hurry:
		case <-next:
		}
	}
}

func (s *Slurm) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// talk is all that calls Slurm, one command at a time.
func (s *Slurm) talk(ctx context.Context) {
	s.cancelUnwanted(ctx)
	s.submit(ctx)
	s.poll(ctx)
}

// Start implements Executor. It needs spec.Batch, and its Process is Held.
func (s *Slurm) Start(_ context.Context, spec Spec) (Process, error) {
	t := &task{executor: s, spec: spec, came: time.Now(), changed: make(chan struct{}, 1), done: make(chan struct{})}
	saved, err := keeper.ReadSpec(spec.Dir)
	if result, ended := Recorded(spec.Dir); err != nil && ended {
		_, t.begun = Began(spec.Dir)
		t.result = result
		close(t.done)
		return t, nil
	} else if err == nil {
		t.spec = saved
	} else if err := saveSpec(spec); err != nil {
		return nil, err
	}
	link, _ := os.Readlink(filepath.Join(spec.Dir, keeper.PieceName))
	s.locked(func() {
		s.tasks[spec.Dir] = t
		s.retrySoon()
		if link != "" {
			s.adopt(t, filepath.Dir(filepath.Dir(link)), filepath.Base(link))
		}
	})
	concurrent.Wake(s.work)
	concurrent.Wake(s.look)
	return t, nil
}

func saveSpec(spec Spec) error {
	data, err := wire.Marshal(spec)
	if err != nil {
		return err
	}
	return cmp.Or(os.MkdirAll(spec.Dir, 0o700), statedir.WriteFile(filepath.Join(spec.Dir, keeper.SpecName), data))
}

// Close implements Executor.
func (s *Slurm) Close() { s.stop() }

// Handed reports whether the attempt in dir has been given to a Slurm executor, and has not ended.
func Handed(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, keeper.SpecName))
	return err == nil
}

// KeepBatch makes this process a Slurm job, given the argument that Batch.Keeper received. It returns the status to exit with.
func KeepBatch(arg string) (int, error) { return keeper.RunBatch(arg) }
