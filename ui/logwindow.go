package ui

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/logbuf"
)

const (
	// logTail is how much of its end a log opens with, so that a huge one opens at once.
	logTail = 1 << 20
	// logRedraw is how long output gathers before the screen is drawn again.
	logRedraw = 50 * time.Millisecond
)

// follow makes the window the end of the log. The caller holds the lock, if a follower may be running.
func (l *logView) follow() {
	l.stopFollowing()
	l.stay()
	ctx, stop := context.WithCancel(l.console.ctx)
	l.stopFollowing, l.buffer, l.attempt, l.asked = stop, logbuf.Buffer{}, 0, l.job().Attempt
	l.page, l.match = nil, far
	l.paused, l.done, l.troubled, l.sawDown = false, false, false, false
	go func() {
		err := l.fetch(ctx, clientapi.LogRequest{Ref: l.opened.Ref, Offset: -logTail, Follow: true}, func(part clientapi.LogPart) error {
			l.update(ctx, func() { l.take(part) })
			return nil
		})
		l.update(ctx, func() {
			if l.done = true; err != nil {
				l.troubled = true
				l.buffer.Note(bad.Render("hecate: " + text.Clean(err.Error())))
			}
		})
	}()
}

func (l *logView) take(part clientapi.LogPart) {
	if l.attempt != 0 && part.Attempt != l.attempt {
		l.buffer.Note(faint.Render(fmt.Sprintf("hecate: attempt %d", part.Attempt)))
		l.buffer.SkipTo(0)
	}
	if l.attempt = part.Attempt; part.Notice != "" {
		l.troubled = true
		l.buffer.Note(unusual.Render("hecate: " + text.Clean(part.Notice)))
	}
	for _, chunk := range part.Chunks {
		l.buffer.SkipTo(chunk.Offset)
		l.buffer.Write(chunk.Data)
	}
}

// update makes a follower's change, unless it has been stopped, and has the screen drawn soon.
func (l *logView) update(ctx context.Context, change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if change(); !l.dirty {
		l.dirty = true
		time.AfterFunc(logRedraw, func() {
			l.mu.Lock()
			l.dirty = false
			l.mu.Unlock()
			l.console.post(func() {})
		})
	}
}

// source reads the log of the attempt that shows.
func (l *logView) source(ctx context.Context) logbuf.Source {
	ref, attempt := l.opened.Ref, l.attempt
	return func(offset, limit int64) (data []byte, err error) {
		err = l.fetch(ctx, clientapi.LogRequest{Ref: ref, Attempt: attempt, Offset: offset, Limit: limit}, func(part clientapi.LogPart) error {
			if part.Notice != "" {
				return errors.New(part.Notice)
			}
			for _, chunk := range part.Chunks {
				data = append(data, chunk.Data...)
			}
			return nil
		})
		return data, err
	}
}

// stay gives up the move that is under way.
func (l *logView) stay() {
	l.stopMoving()
	l.moving = ""
}

// turnTo moves the window to an offset, with the bottom of the screen that many lines below the start of its line.
func (l *logView) turnTo(offset int64, lines int) {
	l.move("reading", func(context.Context, logbuf.Source) (int64, error) { return offset, nil }, func(line int) { l.bottom = line + lines })
}

// move makes the window a page around the offset that find returns, and then calls place with the line there.
func (l *logView) move(doing string, find func(context.Context, logbuf.Source) (int64, error), place func(line int)) {
	l.stay()
	ctx, stop := context.WithCancel(l.console.ctx)
	l.stopMoving, l.moving = stop, doing
	read := l.source(ctx)
	go func() {
		var buffer logbuf.Buffer
		var page logbuf.Page
		offset, err := find(ctx, read)
		if err == nil {
			buffer, page, err = read.Around(offset)
		}
		l.console.post(func() {
			if ctx.Err() != nil {
				return
			} else if l.stay(); err != nil {
				l.console.say(strong, err.Error())
				return
			}
			l.stopFollowing()
			l.mu.Lock()
			defer l.mu.Unlock()
			l.buffer, l.page, l.paused, l.match, l.console.status = buffer, &page, true, far, message{}
			place(l.buffer.Dropped + l.buffer.LineAt(offset))
		})
	}()
}
