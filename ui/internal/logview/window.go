package logview

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/ui/internal/logbuf"
	"hecate/ui/internal/screen"
	"hecate/ui/internal/style"
)

const (
	// tailBytes is how much of a log's end is fetched at first, so that a huge log opens at once.
	tailBytes = 1 << 20
	// redrawDelay is how long new output is collected before the screen is redrawn.
	redrawDelay = 50 * time.Millisecond
)

// endLine returns the number of the line after the window's last.
func (v *View) endLine() int { return v.buffer.Dropped + v.buffer.Len() }

func (v *View) inWindow(line int) bool { return line >= v.buffer.Dropped && line < v.endLine() }

// moreAbove reports whether the log has output before the window.
func (v *View) moreAbove() bool { return v.buffer.Offset(0) > 0 }

// moreBelow reports whether the log has output after the window.
func (v *View) moreBelow() bool { return v.page != nil && !v.page.Last }

// follow makes the tail the window, and starts a new follower.
func (v *View) follow() {
	v.stopFollowing()
	v.cancelLoad()
	ctx, stop := context.WithCancel(v.ctx)
	v.stopFollowing = stop
	v.buffer = logbuf.Buffer{}
	v.page = nil
	v.attempt = 0
	v.startAttempt = v.job().Attempt
	v.match = noMatch
	v.paused, v.done, v.incomplete, v.sawNodeDown = false, false, false, false
	go v.runFollower(ctx)
}

// runFollower is the follower's goroutine. It runs without the lock.
func (v *View) runFollower(ctx context.Context) {
	request := clientapi.LogRequest{Ref: v.opened.Ref, Part: v.part, Offset: -tailBytes, Follow: true}
	err := v.fetch(ctx, request, func(part clientapi.LogPart) error {
		v.applyFromFollower(ctx, func() { v.appendPart(part) })
		return nil
	})
	v.applyFromFollower(ctx, func() {
		v.done = true
		if err != nil {
			v.incomplete = true
			v.buffer.Note(style.Bad.Render("hecate: " + text.Clean(err.Error())))
		}
	})
}

// applyFromFollower takes the lock, makes a change unless the follower has been stopped, and schedules a redraw.
func (v *View) applyFromFollower(ctx context.Context, change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	change()
	if v.redrawPending {
		return
	}
	v.redrawPending = true
	time.AfterFunc(redrawDelay, func() {
		v.mu.Lock()
		v.redrawPending = false
		v.mu.Unlock()
		v.host.Post(func() {})
	})
}

func (v *View) appendPart(part clientapi.LogPart) {
	if v.attempt != 0 && part.Attempt != v.attempt {
		v.buffer.Note(style.Faint.Render(fmt.Sprintf("hecate: attempt %d", part.Attempt)))
		v.buffer.SkipTo(0)
	}
	v.attempt = part.Attempt
	if part.Notice != "" {
		v.incomplete = true
		v.buffer.Note(style.Unusual.Render("hecate: " + text.Clean(part.Notice)))
	}
	for _, chunk := range part.Chunks {
		v.buffer.SkipTo(chunk.Offset)
		v.buffer.Write(chunk.Data)
	}
}

// source returns a reader for the log of the attempt on the screen. The reader does not need the lock.
func (v *View) source(ctx context.Context) logbuf.Source {
	ref, attempt := v.opened.Ref, v.attempt
	return func(offset, limit int64) (data []byte, err error) {
		request := clientapi.LogRequest{Ref: ref, Attempt: attempt, Part: v.part, Offset: offset, Limit: limit}
		err = v.fetch(ctx, request, func(part clientapi.LogPart) error {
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

// cancelLoad abandons the page load in progress, if there is one. It does not need the lock.
func (v *View) cancelLoad() {
	v.stopLoading()
	v.loading = ""
}

// loadPageAt loads the page around offset, and sets bottom to the number of the line at offset plus linesBelow.
func (v *View) loadPageAt(offset int64, linesBelow int) {
	locate := func(context.Context, logbuf.Source) (int64, error) { return offset, nil }
	v.loadPage("reading", locate, func(line int) { v.bottom = line + linesBelow })
}

// loadPage calls locate in the background, and replaces the window with the page around the offset that locate returns.
// It then calls show, with the lock held, on the line at that offset. The heading shows activity in the meantime.
func (v *View) loadPage(activity string, locate func(context.Context, logbuf.Source) (int64, error), show func(int)) {
	v.cancelLoad()
	ctx, stop := context.WithCancel(v.ctx)
	v.stopLoading = stop
	v.loading = activity
	source := v.source(ctx)
	go func() {
		var buffer logbuf.Buffer
		var page logbuf.Page
		offset, err := locate(ctx, source)
		if err == nil {
			buffer, page, err = source.Around(offset)
		}
		v.host.Post(func() {
			if ctx.Err() != nil {
				return
			}
			v.cancelLoad()
			if err != nil {
				screen.Say(v.host, style.Strong, err.Error())
				return
			}
			v.mu.Lock()
			defer v.mu.Unlock()
			v.setPage(buffer, page)
			show(v.buffer.Dropped + v.buffer.LineAt(offset))
		})
	}()
}

// setPage stops the follower and makes a page the window.
func (v *View) setPage(buffer logbuf.Buffer, page logbuf.Page) {
	v.stopFollowing()
	v.buffer = buffer
	v.page = &page
	v.paused = true
	v.match = noMatch
	screen.ClearStatus(v.host)
}
