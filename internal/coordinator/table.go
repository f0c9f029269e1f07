package coordinator

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"hecate/internal/tablefile"
)

const (
	tablePoll = time.Second
	// tableSettle is how long a changed table must stay the same. An editor may
	// empty or remove the file for a moment, which would drop nodes and reject jobs.
	tableSettle = 50 * time.Millisecond
)

type tableFile struct {
	mu   sync.Mutex
	last tableContent
}

type tableContent struct {
	data []byte
	err  error
}

func readTable(path string) tableContent {
	data, err := tablefile.Read(path)
	if errors.Is(err, os.ErrNotExist) {
		return tableContent{}
	}
	return tableContent{data, err}
}

func (t tableContent) equal(other tableContent) bool {
	return bytes.Equal(t.data, other.data) && fmt.Sprint(t.err) == fmt.Sprint(other.err)
}

func (c *coordinator) pollTable() {
	for ticker := time.NewTicker(tablePoll); ; {
		select {
		case <-c.ctx.Done():
			return
		case <-ticker.C:
			c.reloadTable()
		}
	}
}

// reloadTable hands the loop any edit. Events that are posted after it returns see that edit.
func (c *coordinator) reloadTable() {
	c.table.mu.Lock()
	defer c.table.mu.Unlock()
	before, now := c.table.last, readTable(c.Table)
	for tries := 0; !now.equal(before) && tries < 20; tries++ {
		time.Sleep(tableSettle)
		before, now = now, readTable(c.Table)
	}
	if now.equal(c.table.last) {
		return
	}
	c.table.last = now
	c.post(func() {
		c.state.SetTable(now.data, now.err)
		for _, l := range c.links {
			notify(l.relook)
		}
	})
}

// notify wakes whoever waits on a channel of capacity one.
func notify(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
