package ui

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	tea "github.com/charmbracelet/bubbletea"

	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
	"hecate/ui/internal/logview"
)

// logTest drives the log of job 41 in an 80x12 console. It must be used inside synctest.Test.
type logTest struct {
	*console
	t      *testing.T
	posted chan tea.Msg
	// fetch stands in for the coordinator. A test may replace it at any time.
	fetch logview.Fetcher
}

// withLog opens the log, and runs test once the first output is on the screen.
func withLog(t *testing.T, fetch logview.Fetcher, test func(t *testing.T, l *logTest)) {
	synctest.Test(t, func(t *testing.T) {
		l := &logTest{console: newTestConsole(t), t: t, posted: make(chan tea.Msg, 1000), fetch: fetch}
		l.send = func(msg tea.Msg) { l.posted <- msg }
		l.fetchLog = func(ctx context.Context, r clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
			return l.fetch(ctx, r, handle)
		}
		newControls(l.console).openLog(*l.mirror.Job(41))
		l.settle()
		test(t, l)
	})
}

// settle waits for all background work, applies its results and returns the screen.
func (l *logTest) settle() string {
	synctest.Wait()
	for len(l.posted) > 0 {
		l.update(<-l.posted)
		synctest.Wait()
	}
	return l.textAt(80, 12)
}

// after presses keys and returns the settled screen.
func (l *logTest) after(keys ...string) string {
	l.press(keys...)
	return l.settle()
}

func (l *logTest) expectLastRow(want string) {
	l.t.Helper()
	if got := strings.TrimSpace(strings.Split(l.settle(), "\n")[10]); got != want {
		l.t.Fatalf("the last row is %q, want %q", got, want)
	}
}

// longLog returns a million numbered lines (13 MB). Line 400000 has invalid UTF-8, and a letter whose lower case has a
// different length.
func longLog() (all []byte) {
	for i := range 1000000 {
		all = fmt.Appendf(all, "line %07d\n", i+1)
	}
	return bytes.Replace(all, []byte("line 0400000"), []byte("\xff\xffİ Panic"), 1)
}

// serve answers as the coordinator does for a finished job. The output before availableFrom is on a node that is down.
func serve(all []byte, availableFrom int64) logview.Fetcher {
	return func(_ context.Context, r clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
		size := int64(len(all))
		if r.Offset < 0 {
			r.Offset, r.Limit = max(0, size+r.Offset), size
		}
		if r.Offset < availableFrom {
			if err := handle(clientapi.LogPart{Attempt: 1, Notice: "gpu1 is not connected"}); err != nil {
				return err
			}
			r.Offset = availableFrom
		}
		chunk := joblog.Chunk{Offset: r.Offset, Data: all[r.Offset:min(r.Offset+r.Limit, size)]}
		return handle(clientapi.LogPart{Attempt: 1, Chunks: []joblog.Chunk{chunk}})
	}
}

func TestLogFollowsUntilItIsScrolledOrSearched(t *testing.T) {
	var deliver func(clientapi.LogPart) error
	fetch := func(ctx context.Context, _ clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
		deliver = handle
		<-ctx.Done()
		return nil
	}
	withLog(t, fetch, func(t *testing.T, l *logTest) {
		var lines, offset int64
		write := func(count int) {
			for range count {
				lines++
				data := fmt.Appendf(nil, "line %d\n", lines)
				if err := deliver(clientapi.LogPart{Chunks: []joblog.Chunk{{Offset: offset, Data: data}}}); err != nil {
					t.Fatal(err)
				}
				offset += int64(len(data))
			}
		}
		write(100)
		l.expectLastRow("line 100")
		l.press("kk")
		write(100)
		l.expectLastRow("line 98")
		l.press("g")
		l.expectLastRow("line 9")
		l.press("j")
		l.expectLastRow("line 10")
		l.press("G/", "LINE 15", "enter", "N")
		l.expectLastRow("line 161")
		l.press("g/", "line 15", "enter", "n")
		l.expectLastRow("line 153")
		l.press("G")
		write(1)
		l.expectLastRow("line 201")
	})
}

func TestScrollingALongLogSkipsNoLine(t *testing.T) {
	withLog(t, serve(longLog(), 0), func(t *testing.T, l *logTest) {
		scroll := func(line, rows, times int) {
			t.Helper()
			for range times {
				l.scroll(rows)
				line += rows
				l.expectLastRow(fmt.Sprintf("line %07d", line))
			}
		}
		scroll(1000000, -997, 120)
		scroll(1000000-997*120, 997, 120)
		expectMatch(t, l.after("j"), "─ done on gpu1 ─\n")
		l.after("g")
		scroll(9, 1009, 40)
	})
}

func TestSearchCoversAllOfALongLog(t *testing.T) {
	withLog(t, serve(longLog(), 0), func(t *testing.T, l *logTest) {
		expectMatch(t, l.after("/", "PANIC", "enter"), `Panic\nline 0400001\n(.*\n){1,2}.*quit`)
		expectMatch(t, l.after("N"), `no line above has "panic"`)
		expectMatch(t, l.after("n"), `no line below has "panic"`)
		expectMatch(t, l.after("/", "77777", "enter"), `line 0477777\n(.*\n){2,3}.*quit`)
		expectMatch(t, l.after("n"), `line 0577777\n(.*\n){2,3}.*quit`)
		expectMatch(t, l.after("N"), `line 0477777\n(.*\n){2,3}.*quit`)
		expectMatch(t, l.after("G"), `line 1000000\n`)
	})
}

func TestMegabytesOfProgressBarsBecomeAFewLines(t *testing.T) {
	var all []byte
	for epoch := range 4 {
		all = fmt.Appendf(all, "epoch %d\n", epoch)
		for step := range 30000 {
			all = fmt.Appendf(all, "\rstep %d of 30000", step+1)
		}
		all = append(all, '\n')
	}
	withLog(t, serve(all, 0), func(t *testing.T, l *logTest) {
		const everyEpoch = `─\n(epoch \d\nstep 30000 of 30000\n){4}`
		expectMatch(t, l.settle(), "more is above")
		expectMatch(t, l.after("k"), everyEpoch)
		expectMatch(t, l.after("g"), everyEpoch)
	})
}

func TestEveryRowOfALineTallerThanTheScreenCanBeSeen(t *testing.T) {
	var all []byte
	for row := range 120 {
		all = fmt.Appendf(all, "%-80s", fmt.Sprint("row ", row, "."))
		if row%40 == 39 {
			all = append(all, '\n')
		}
	}
	withLog(t, serve(all, 0), func(t *testing.T, l *logTest) {
		for row := 118; row >= 8; row-- {
			l.press("k")
			l.expectLastRow(fmt.Sprint("row ", row, "."))
		}
		expectMatch(t, l.after("/", "row 55.", "enter"), `row 55\.`)
		expectMatch(t, l.after("w"), `row 55\.`)
		expectMatch(t, l.after("w"), `row 55\.`)
	})
}

func TestLogReportsUnreachableOutputAndRecovers(t *testing.T) {
	all := longLog()
	withLog(t, serve(all, int64(len(all))-joblog.TailSize), func(t *testing.T, l *logTest) {
		l.after("/", "panic", "enter")
		if l.status.Text != "gpu1 is not connected" {
			t.Errorf("the status is %q", l.status.Text)
		}
		expectMatch(t, l.after("g"), "hecate: gpu1 is not connected\nline")
		l.fetch = serve(all, 0)
		expectMatch(t, l.after("g"), "line 0000001")
		expectMatch(t, l.textAt(60, 15), "G follows")

		l.after("G")
		l.fetch = serve([]byte("second attempt\n"), 0)
		l.mirror.Job(41).Attempt = 2
		l.update(tickMsg{})
		expectMatch(t, l.settle(), "second attempt")
	})
}

func TestJumpToTheTopWorksBeforeTheTailArrives(t *testing.T) {
	whole := serve(longLog(), 0)
	tailNeverArrives := func(ctx context.Context, r clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
		if r.Follow {
			<-ctx.Done()
			return nil
		}
		return whole(ctx, r, handle)
	}
	withLog(t, tailNeverArrives, func(t *testing.T, l *logTest) {
		expectMatch(t, l.settle(), "No output has come yet")
		expectMatch(t, l.after("g"), "line 0000001")
	})
}
