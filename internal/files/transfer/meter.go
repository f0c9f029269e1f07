package transfer

import (
	"sync"
	"time"

	"hecate/internal/protocol/clientapi"
)

// meterPeriod is the least time between two reports of a transfer's progress.
const meterPeriod = 250 * time.Millisecond

// Meter counts the bytes of a transfer, and reports them a few times a second. It is safe for concurrent use.
type Meter struct {
	report func(clientapi.Transfer)

	mu         sync.Mutex
	progress   clientapi.Transfer
	reportedAt time.Time
}

// NewMeter returns a meter for a transfer of total bytes. report may be nil.
func NewMeter(total int64, report func(clientapi.Transfer)) *Meter {
	return &Meter{report: report, progress: clientapi.Transfer{Total: total}, reportedAt: time.Now()}
}

// Add increases the bytes that have been transferred, and the bytes that are expected in all.
func (m *Meter) Add(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Done += done
	m.progress.Total += total
	if m.report != nil && time.Since(m.reportedAt) > meterPeriod {
		m.reportedAt = time.Now()
		m.report(m.progress)
	}
}
