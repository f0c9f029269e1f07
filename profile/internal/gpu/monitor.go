package gpu

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"hecate/profile/internal/host"
)

const (
	// readTimeout is how long a read may take before the driver's process is killed.
	readTimeout = 10 * time.Second
	// staleAfter is how long a read may be in progress before the previous reading counts as stale.
	staleAfter = 3 * time.Second
	// The pause after a read is pauseFactor times its CPU cost, up to maxPause. That limits an expensive tool to a
	// third of a percent of a core.
	pauseFactor = 300
	maxPause    = 15 * time.Second
)

var errNoAnswer = errors.New("the driver does not answer")

// driver reads the cards of one vendor.
type driver interface {
	name() string
	// read returns the cards, and the CPU time that the read cost. It gives up when ctx ends.
	read(ctx context.Context) ([]Card, time.Duration, error)
	close()
}

// Reading combines the latest results of all drivers.
type Reading struct {
	// Cards includes the last known cards of a driver that has stopped answering, with Live unset.
	Cards []Card
	Error string
}

// Monitor reads drivers in the background, so that a hung driver blocks neither the caller nor other drivers.
type Monitor struct {
	ctx     context.Context
	cancel  context.CancelFunc
	sources []*source
}

// source is a driver with its latest result.
type source struct {
	driver

	mu       sync.Mutex
	cards    []Card
	err      error
	began    time.Time
	pending  chan struct{} // closed when the read under way ends
	nextRead time.Time     // no unforced read starts before this
	finished bool          // at least one read has ended
}

// NewMonitor finds this machine's drivers. nvml is a command that calls ServeNVML, or nil.
func NewMonitor(nvml []string) *Monitor {
	var drivers []driver
	if haveNVML && nvml != nil && nvmlInstalled() {
		drivers = append(drivers, &nvmlChild{command: nvml})
	} else if smi, ok := findSMI(); ok {
		drivers = append(drivers, smi)
	}
	if len(amdDevices(host.Root)) > 0 {
		drivers = append(drivers, amd{root: host.Root})
	}
	if appleSilicon {
		drivers = append(drivers, apple{})
	}
	return newMonitor(drivers...)
}

func newMonitor(drivers ...driver) *Monitor {
	m := &Monitor{}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	for _, d := range drivers {
		m.sources = append(m.sources, &source{driver: d})
	}
	return m
}

// Poll starts a read of each driver whose pause is over, or of every driver if force is set. It waits for those reads
// for at most the given time, and returns the latest results.
func (m *Monitor) Poll(wait time.Duration, force bool) Reading {
	if len(m.sources) == 0 {
		return Reading{}
	}
	ctx, cancel := context.WithTimeout(m.ctx, wait)
	defer cancel()
	var pending []<-chan struct{}
	for _, s := range m.sources {
		pending = append(pending, s.begin(m.ctx, force))
	}
	var reading Reading
	var failures []string
	for i, s := range m.sources {
		select {
		case <-pending[i]:
		case <-ctx.Done():
		}
		cards, err := s.latest()
		reading.Cards = append(reading.Cards, cards...)
		if err != nil {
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

// isReading reports whether a read is in progress. The caller must hold s.mu.
func (s *source) isReading() bool {
	select {
	case <-s.pending:
		return false
	default:
		return s.pending != nil
	}
}

// begin starts a read if one is due. It returns a channel that is closed when the latest read has ended.
func (s *source) begin(ctx context.Context, force bool) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.isReading() || !force && time.Now().Before(s.nextRead) {
		return s.pending
	}
	s.pending = make(chan struct{})
	s.began = time.Now()
	go func() {
		ctx, cancel := context.WithTimeout(ctx, readTimeout)
		defer cancel()
		s.finish(s.read(ctx))
	}()
	return s.pending
}

func (s *source) finish(cards []Card, cost time.Duration, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer close(s.pending)
	s.finished = true
	s.err = err
	if err != nil {
		s.nextRead = time.Now().Add(maxPause)
		return
	}
	s.cards = cards
	s.nextRead = time.Now().Add(min(maxPause, max(time.Second, pauseFactor*cost)))
}

// latest returns the last reading. If the driver has failed or is late, it returns only the cards' identities.
func (s *source) latest() ([]Card, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.err
	if err == nil && s.isReading() && (!s.finished || time.Since(s.began) > staleAfter) {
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
