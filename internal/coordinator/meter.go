package coordinator

import (
	"sync"
	"time"

	"hecate/internal/protocol/clientapi"
)

// meterPeriod is the least time between two reports of a transfer's progress.
const meterPeriod = 250 * time.Millisecond

// meter counts the bytes of a transfer, and reports them a few times a second. It is safe for concurrent use.
type meter struct {
	report func(clientapi.Transfer)

	mu         sync.Mutex
	progress   clientapi.Transfer
	reportedAt time.Time
}

func newMeter(total int64, report func(clientapi.Transfer)) *meter {
	return &meter{report: report, progress: clientapi.Transfer{Total: total}, reportedAt: time.Now()}
}

// add increases the bytes that have been transferred, and the bytes that are expected in all.
func (m *meter) add(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.progress.Done += done
	m.progress.Total += total
	if time.Since(m.reportedAt) > meterPeriod {
		m.reportedAt = time.Now()
		m.report(m.progress)
	}
}
