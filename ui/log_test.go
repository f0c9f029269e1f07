package ui

import (
	"bytes"
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"hecate/internal/job/joblog"
	"hecate/internal/protocol/clientapi"
)

func lastLine(c *console) string { return strings.Split(ansi.Strip(c.at(80, 12)), "\n")[10] }

func TestALogFollowsUntilItIsScrolledOrSearched(t *testing.T) {
	c := studio(t, 0)
	log := c.newLog(*c.swarm.jobs[42])
	c.open(log)
	c.at(80, 12)
	written := 0
	expectLast := func(more int, want string) {
		t.Helper()
		for range more {
			written++
			log.buffer.Write(fmt.Appendf(nil, "line %d\n", written))
		}
		if got := lastLine(c); got != want {
			t.Errorf("the last line is %q, want %q", got, want)
		}
	}
	expectLast(100, "line 100")
	c.hit("kk")
	expectLast(100, "line 98")
	c.hit("g")
	expectLast(0, "line 9")
	c.hit("j")
	expectLast(0, "line 10")
	c.hit("G/", "LINE 15", "enter", "N")
	expectLast(0, "line 161")
	c.hit("g/", "line 15", "enter", "n")
	expectLast(0, "line 153")
	c.hit("G")
	expectLast(1, "line 201")
}

// longLog has a million numbered lines, 13 MB.
func longLog() (all []byte) {
	for i := range 1000000 {
		all = fmt.Appendf(all, "line %07d\n", i+1)
	}
	return bytes.Replace(all, []byte("line 0400000"), []byte("\xff\xffİ Panic"), 1)
}

type fetcher = func(context.Context, clientapi.LogRequest, func(clientapi.LogPart) error) error

// serving answers as a coordinator does, of a log of which all from an offset on can be had.
func serving(all []byte, kept int64) fetcher {
	return func(_ context.Context, r clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
		size := int64(len(all))
		if r.Offset < 0 {
			r.Offset, r.Limit = max(0, size+r.Offset), size
		}
		if r.Offset < kept {
			if err := handle(clientapi.LogPart{Attempt: 1, Notice: "gpu1 is not connected"}); err != nil {
				return err
			}
			r.Offset = kept
		}
		return handle(clientapi.LogPart{Attempt: 1, Chunks: []joblog.Chunk{{Offset: r.Offset, Data: all[r.Offset:min(r.Offset+r.Limit, size)]}}})
	}
}

// viewing opens job 41's log. press returns the screen once what its keys set off is over.
func viewing(t *testing.T, fetch fetcher) (c *console, press func(keys ...string) string) {
	c = studio(t, 0)
	posted := make(chan tea.Msg, 1000)
	c.send = func(msg tea.Msg) { posted <- msg }
	log := c.newLog(*c.swarm.jobs[41])
	log.fetch = fetch
	busy := func() bool {
		log.mu.Lock()
		defer log.mu.Unlock()
		return log.moving != "" || log.page == nil && !log.done
	}
	press = func(keys ...string) string {
		for c.hit(keys...); busy(); {
			c.update(<-posted)
		}
		return ansi.Strip(c.at(80, 12))
	}
	c.open(log)
	log.follow()
	press()
	return c, press
}

func TestAllOfALongLogCanBeReachedWithoutSkippingALine(t *testing.T) {
	c, press := viewing(t, serving(longLog(), 0))
	walk := func(line, rows, steps int) {
		t.Helper()
		for range steps {
			c.top().(*logView).scroll(rows)
			press()
			if line += rows; lastLine(c) != fmt.Sprintf("line %07d", line) {
				t.Fatalf("got %q, want line %d", lastLine(c), line)
			}
		}
	}
	walk(1000000, -997, 120)
	walk(1000000-997*120, 997, 120)
	if press("j"); !strings.HasSuffix(strings.Split(ansi.Strip(c.frame()), "\n")[1], "─ done on gpu1 ─") {
		t.Errorf("it is not back at the end:\n%s", c.frame())
	}
	press("g")
	walk(9, 1009, 40)
}

func TestASearchCoversAllOfALongLog(t *testing.T) {
	c, press := viewing(t, serving(longLog(), 0))
	for _, step := range []struct {
		keys []string
		want string
	}{
		{[]string{"/", "PANIC", "enter"}, `Panic\nline 0400001\n(.*\n){1,2}.*quit`},
		{[]string{"N"}, `no line above has "panic"`},
		{[]string{"n"}, `no line below has "panic"`},
		{[]string{"/", "77777", "enter"}, `line 0477777\n(.*\n){2,3}.*quit`},
		{[]string{"n"}, `line 0577777\n(.*\n){2,3}.*quit`},
		{[]string{"N"}, `line 0477777\n(.*\n){2,3}.*quit`},
		{[]string{"G"}, `line 1000000\n`},
	} {
		if press(step.keys...); !regexp.MustCompile(step.want).MatchString(ansi.Strip(c.frame())) {
			t.Fatalf("after %q, no /%s/ in\n%s", step.keys, step.want, c.frame())
		}
	}
}

func expectShown(t *testing.T, screen, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(screen) {
		t.Errorf("no /%s/ in\n%s", pattern, screen)
	}
}

func TestMegabytesOfProgressBarsFoldIntoAFewLines(t *testing.T) {
	var all []byte
	for epoch := range 4 {
		all = fmt.Appendf(all, "epoch %d\n", epoch)
		for step := range 30000 {
			all = fmt.Appendf(all, "\rstep %d of 30000", step+1)
		}
		all = append(all, '\n')
	}
	_, press := viewing(t, serving(all, 0))
	expectShown(t, press(), "more is above")
	expectShown(t, press("k"), `─\n(epoch \d\nstep 30000 of 30000\n){4}`)
	expectShown(t, press("g"), `─\n(epoch \d\nstep 30000 of 30000\n){4}`)
}

func TestEveryRowOfALineThatIsTallerThanTheScreenCanBeSeen(t *testing.T) {
	var all []byte
	for row := range 120 {
		if all = fmt.Appendf(all, "%-80s", fmt.Sprint("row ", row, ".")); row%40 == 39 {
			all = append(all, '\n')
		}
	}
	c, press := viewing(t, serving(all, 0))
	for row := 118; row >= 8; row-- {
		if press("k"); strings.TrimSpace(lastLine(c)) != fmt.Sprint("row ", row, ".") {
			t.Fatalf("got %q, want row %d", lastLine(c), row)
		}
	}
	expectShown(t, press("/", "row 55.", "enter"), `row 55\.`)
	expectShown(t, press("w"), `row 55\.`)
	expectShown(t, press("w"), `row 55\.`)
}

func TestALogSaysWhatItCannotReachAndRecovers(t *testing.T) {
	all := longLog()
	c, press := viewing(t, serving(all, int64(len(all))-joblog.TailSize))
	log := c.top().(*logView)
	if press("/", "panic", "enter"); c.status.text != "gpu1 is not connected" {
		t.Errorf("it says %q", c.status.text)
	}
	expectShown(t, press("g"), "hecate: gpu1 is not connected\nline")
	log.fetch = serving(all, 0)
	expectShown(t, press("g"), "line 0000001")
	expectShown(t, ansi.Strip(c.at(60, 15)), "G follows")

	press("G")
	log.fetch = serving([]byte("the retry's\n"), 0)
	c.swarm.jobs[41].Attempt = 2
	log.refresh()
	expectShown(t, press(), "the retry's")
}

func TestTheTopCanBeAskedForBeforeTheEndHasCome(t *testing.T) {
	whole := serving(longLog(), 0)
	c, press := viewing(t, whole)
	log := c.top().(*logView)
	log.fetch = func(ctx context.Context, r clientapi.LogRequest, handle func(clientapi.LogPart) error) error {
		if r.Follow {
			<-ctx.Done()
			return nil
		}
		return whole(ctx, r, handle)
	}
	log.follow()
	if c.hit("g"); log.moving == "" {
		t.Fatal("it stays where it is")
	}
	expectShown(t, press(), "line 0000001")
}
