package coordinator

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"hecate/internal/coordinator/state"
	"hecate/internal/files/blob"
	"hecate/internal/protocol/agentapi"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/protocol/wire"
)

// startChores does what the state has asked for, each in the background.
func (c *coordinator) startChores() {
	chores := c.state.Effects.TakeChores()
	for _, supply := range chores.Supply {
		if session := c.sessionOf(supply.Node); session != nil {
			c.transfer(func() { c.supply(session, supply) })
		}
	}
	for _, collection := range chores.Collect {
		session := c.sessionOf(collection.Place.Node)
		c.transfer(func() { c.collect(session, collection) })
	}
	for _, merge := range chores.Merge {
		c.transfer(func() { c.merge(merge) })
	}
	for _, vetting := range chores.Vet {
		c.tasks.Go(func() { c.vet(vetting) })
	}
	for _, name := range chores.Probe {
		c.tasks.Go(func() { c.probe(name) })
	}
	for _, notice := range chores.Notify {
		c.enqueue(notification{chores.NotifyCommand, notice})
	}
}

// transfer moves files in the background, and has that time counted.
func (c *coordinator) transfer(move func()) {
	c.state.Stats.Transferring(+1)
	c.tasks.Go(func() {
		move()
		c.post(func() { c.state.Stats.Transferring(-1) })
	})
}

// sessionOf returns a node's connection, or nil. It is called in the loop.
func (c *coordinator) sessionOf(node string) *wire.Session {
	if l := c.links[node]; l != nil {
		return l.session
	}
	return nil
}

// meter counts bytes, and tells of them a few times a second. It is safe for concurrent use.
type meter struct {
	mu     sync.Mutex
	toldAt time.Time
	tell   func(clientapi.Transfer)
	clientapi.Transfer
}

func newMeter(tell func(clientapi.Transfer)) *meter { return &meter{toldAt: time.Now(), tell: tell} }

func (m *meter) add(done, total int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.Done, m.Total = m.Done+done, m.Total+total; time.Since(m.toldAt) > 250*time.Millisecond {
		m.toldAt = time.Now()
		m.tell(m.Transfer)
	}
}

// supply sends an attempt the content that its node lacks. After a cut, the node asks again.
func (c *coordinator) supply(session *wire.Session, s state.Supply) {
	call, err := agentapi.Supply.Open(c.ctx, session, agentapi.Piece{Key: s.Key})
	if err != nil {
		return
	}
	defer call.Close()
	allowed := sync.OnceValue(func() map[blob.Blob]bool {
		blobs, _ := c.outbox.Blobs(s.Bundle) // what cannot be listed is not sent
		return setOf(blobs)
	})
	go allowed() // while the manifest travels
	progress := newMeter(func(t clientapi.Transfer) { c.post(func() { c.state.Files.Supplying(s, t) }) })
	out := bufio.NewWriterSize(wire.Writer(func(data []byte) error {
		progress.add(int64(len(data)), 0)
		return call.Send(agentapi.Piece{Data: data})
	}), 64<<10)
	files, sent := 0, int64(0)
	_ = call.Each(func(wants []agentapi.Want) error {
		for _, want := range wants {
			progress.add(want.Offset, want.Size)
			files, sent = files+1, sent+want.Size-want.Offset
		}
		for _, want := range wants {
			if err := c.sendContent(out, want, want.Blob == s.Bundle.Tree || allowed()[want.Blob]); err != nil {
				return call.Send(agentapi.Piece{Error: err.Error()})
			}
		}
		return out.Flush()
	})
	slog.Info("sent files", "job", s.Key.Ref.String(), "node", s.Node, "files", files, "bytes", sent)
}

func (c *coordinator) sendContent(to io.Writer, want agentapi.Want, allowed bool) error {
	file, err := os.Open(c.outbox.Path(want.Hash))
	if err == nil {
		defer file.Close()
	}
	if err != nil || !allowed || want.Offset < 0 {
		return errors.New("they are no longer kept where it was submitted; submit it again")
	}
	if _, err := io.CopyN(to, io.NewSectionReader(file, want.Offset, want.Size), want.Size-want.Offset); err != nil {
		return fmt.Errorf("cannot read %s: %w", file.Name(), err)
	}
	return nil
}

// vet counts a job whose files cannot be listed as sensitive.
func (c *coordinator) vet(v state.Vetting) {
	entries, err := c.outbox.Manifest(v.Files.Sent().Tree)
	sensitive := err != nil || slices.ContainsFunc(entries, func(e blob.Entry) bool { return v.Table.Protects(filepath.Join(v.Files.Root, e.Path)) })
	c.post(func() { c.state.Files.Vetted(v, sensitive) })
}
