package gpu

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"hecate/profile/internal/host"
)

const (
	// hung is how long a driver may take before it is killed.
	hung = 10 * time.Second
	// overdue is how long a read may be under way before the last one counts as stale.
	overdue = 3 * time.Second
	// restFactor times the CPU cost of a read is the rest before the next, up to
	// maxRest. That keeps a costly tool to a third of a percent of a core.
	restFactor = 300
	maxRest    = 15 * time.Second
)

// driver reads the cards of one vendor.
type driver interface {
	name() string
	// read returns the cards and the CPU time that asking took. It gives up when ctx ends.
	read(ctx context.Context) ([]Card, time.Duration, error)
	close()
}

// Reading is what all drivers last said.
type Reading struct {
	// Cards keeps those of a driver that has stopped answering, without Live.
	Cards []Card
	Error string
}

// Monitor reads drivers in the background, so that one that hangs holds up nothing.
type Monitor struct {
	ctx     context.Context
	cancel  context.CancelFunc
	sources []*source
}

type source struct {
	driver

	mu      sync.Mutex
	cards   []Card
	err     error
	began   time.Time
	pending chan struct{} // closed when the read under way ends
	restEnd time.Time
	known   bool // some read has ended
}

// NewMonitor finds this machine's drivers. nvml is a command that calls ServeNVML, or nil.
func NewMonitor(nvml []string) *Monitor {
	var drivers []driver
	if smi, ok := findSMI(); haveNVML && nvml != nil && nvmlInstalled() {
		drivers = append(drivers, &nvmlChild{command: nvml})
	} else if ok {
		drivers = append(drivers, smi)
	}
	if len(amdDevices(host.Root)) > 0 {
		drivers = append(drivers, amd{root: host.Root})
	}
	if appleSilicon {
		drivers = append(drivers, apple{})
	}
	return monitor(drivers...)
}

func monitor(drivers ...driver) *Monitor {
	m := &Monitor{}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	for _, d := range drivers {
		m.sources = append(m.sources, &source{driver: d})
	}
	return m
}

// Poll starts a read of each driver that has rested, or of all if now is set, and
// waits at most patience for them.
func (m *Monitor) Poll(patience time.Duration, now bool) Reading {
	if len(m.sources) == 0 {
		return Reading{}
	}
	ctx, cancel := context.WithTimeout(m.ctx, patience)
	defer cancel()
	var pending []<-chan struct{}
	for _, s := range m.sources {
		pending = append(pending, s.begin(m.ctx, now))
	}
	var reading Reading
	var failures []string
	for i, s := range m.sources {
		select {
		case <-pending[i]:
		case <-ctx.Done():
		}
		cards, err := s.latest()
		if reading.Cards = append(reading.Cards, cards...); err != nil {
			failures = append(failures, fmt.Sprintf("%s: %v", s.name(), err))
		}
	}
	reading.Error = strings.Join(failures, "; ")
	return reading
}

// Close ends any child process.
func (m *Monitor) Close() {
	m.cancel()
	for _, s := range m.sources {
		s.close()
	}
}

func (s *source) reading() bool {
	select {
	case <-s.pending:
		return false
	default:
		return s.pending != nil
	}
}

func (s *source) begin(ctx context.Context, now bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reading() || !now && time.Now().Before(s.restEnd) {
		return s.pending
	}
	s.pending, s.began = make(chan struct{}), time.Now()
	go func() {
		ctx, cancel := context.WithTimeout(ctx, hung)
		defer cancel()
		s.finish(s.read(ctx))
	}()
	return s.pending
}

func (s *source) finish(cards []Card, cost time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer close(s.pending)
	s.err, s.known, s.restEnd = err, true, time.Now().Add(min(maxRest, max(time.Second, restFactor*cost)))
	if err != nil {
		s.restEnd = time.Now().Add(maxRest)
	} else {
		s.cards = cards
	}
}

func (s *source) latest() ([]Card, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.err
	if err == nil && s.reading() && (!s.known || time.Since(s.began) > overdue) {
		err = errNoAnswer
	}
	if err == nil {
		return s.cards, nil
	}
	var identities []Card
	for _, card := range s.cards {
		identities = append(identities, card.Identity())
	}
	return identities, err
}
