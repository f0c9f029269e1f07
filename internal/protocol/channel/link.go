package channel

import (
	"encoding/binary"
	"errors"
	"io"
	"time"
)

// lastWords is how long a link may take to pass on that its channel is over.
const lastWords = time.Second

var errGarbled = errors.New("the other end of the channel broke its protocol")

// Carry uses a link until the channel is over, the link breaks, or another call replaces it. It closes the link, and
// reports whether the channel is over.
func (e *End) Carry(link io.ReadWriteCloser) (over bool) {
	defer link.Close()
	e.update(func() {
		if e.link != nil {
			_ = e.link.Close()
		}
		e.link = link
	})
	e.carrying.Lock()
	defer e.carrying.Unlock()

	c := &carrier{End: e, link: link}
	received := make(chan struct{})
	go func() {
		defer close(received)
		c.receive()
		_ = link.Close()
		e.update(func() { c.broken = true })
	}()
	go func() {
		select {
		case <-e.done:
			time.AfterFunc(lastWords, func() { _ = link.Close() })
		case <-received:
		}
	}()
	c.send()
	_ = link.Close()
	<-received
	return !e.await(func() bool { return true })
}

// carrier is the use of one link. The End's mu guards the fields after link.
type carrier struct {
	*End
	link io.ReadWriteCloser
	// greeted is set once the other end has said which chunk to send next.
	greeted, broken bool
	next            uint64
}

func (c *carrier) send() {
	c.mu.Lock()
	frame := header(helloFrame, c.in.next())
	c.mu.Unlock()
	var told uint64
	nextFrame := func() bool {
		switch {
		case c.broken:
			frame = nil
		case told < c.in.first:
			told = c.in.first
			frame = header(deliveredFrame, told)
		case c.greeted && c.out.at(c.next) != nil:
			frame = c.out.at(c.next)
			c.next++
		default:
			return false
		}
		return true
	}
	for frame != nil {
		if _, err := c.link.Write(frame); err != nil {
			return
		}
		if !c.await(nextFrame) {
			c.sayOver()
			return
		}
	}
}

// sayOver tells the other end that its whole stream has been delivered, or else that the channel is closed.
func (c *carrier) sayOver() {
	c.mu.Lock()
	frame := header(deliveredFrame, c.in.first)
	if !errors.Is(c.outcome, io.EOF) {
		frame = header(closeFrame, 0)
	}
	c.mu.Unlock()
	_, _ = c.link.Write(frame)
}

// receive never waits for the sink, so the other end's frames are read even while the sink is slow.
func (c *carrier) receive() {
	for head := make([]byte, headerSize); ; {
		if _, err := io.ReadFull(c.link, head); err != nil {
			return
		}
		kind, number := head[0], binary.BigEndian.Uint64(head[1:])
		var body chunk
		if kind == dataFrame && number <= maxChunk {
			body = newChunk(int(number))
			if _, err := io.ReadFull(c.link, body.data()); err != nil {
				return
			}
		}
		c.update(func() { c.apply(kind, number, body) })
	}
}

// apply acts on one frame. The caller holds mu.
func (c *carrier) apply(kind byte, number uint64, body chunk) {
	switch {
	case c.outcome != nil:
	case kind == helloFrame && !c.greeted && number >= c.out.first && number <= c.out.next():
		c.greeted, c.next = true, number
	case kind == dataFrame && body != nil && c.in.weight < 2*window:
		c.in.push(body)
	case kind == deliveredFrame && number <= c.next:
		c.out.dropBefore(number)
	case kind == closeFrame:
		c.end(ErrClosed)
	default:
		c.end(errGarbled)
	}
}
