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

	"hecate/internal/api"
	"hecate/internal/joblog"
)

func lastLine(c *console) string { return strings.Split(ansi.Strip(c.at(80, 12)), "\n")[10] }

func TestALogFollowsUntilItIsScrolledOrSearched(t *testing.T) {
	c := studio(t, 0)
	log := c.newLog(*c.swarm.jobs[42])
	c.open(log)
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

// longLog opens a log of a million numbered lines, 13 MB. press returns once what its keys set off is over.
func longLog(t *testing.T) (c *console, press func(keys ...string)) {
	var all []byte
	for i := range 1000000 {
		all = fmt.Appendf(all, "line %07d\n", i+1)
	}
	all = bytes.Replace(all, []byte("line 0400000"), []byte("\xff\xffİ Panic"), 1)
	c = studio(t, 0)
	posted := make(chan tea.Msg, 1000)
	c.send = func(msg tea.Msg) { posted <- msg }
	log := c.newLog(*c.swarm.jobs[41])
	log.fetch = func(_ context.Context, r api.LogRequest, handle func(api.LogPart) error) error {
		if r.Offset < 0 {
			r.Offset, r.Limit = int64(len(all))+r.Offset, -r.Offset
		}
		return handle(api.LogPart{Attempt: 1, Chunks: []joblog.Chunk{{Offset: r.Offset, Data: all[r.Offset:min(r.Offset+r.Limit, int64(len(all)))]}}})
	}
	busy := func() bool {
		log.mu.Lock()
		defer log.mu.Unlock()
		return log.moving != "" || log.page == nil && !log.done
	}
	press = func(keys ...string) {
		for c.hit(keys...); busy(); {
			c.update(<-posted)
		}
		c.at(80, 12)
	}
	c.open(log)
	log.follow()
	press()
	return c, press
}

func TestAllOfALongLogCanBeReachedWithoutSkippingALine(t *testing.T) {
	c, press := longLog(t)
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
	c, press := longLog(t)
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
