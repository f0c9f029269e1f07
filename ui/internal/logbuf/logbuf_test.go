package logbuf

import (
	"bytes"
	"regexp"
	"strings"
	"testing"

	"hecate/internal/render/text"
)

func TestVeryLongLineTakesBoundedSpace(t *testing.T) {
	var b Buffer
	for range 12 {
		b.Write(bytes.Repeat([]byte("x"), 1<<20))
	}
	if b.Dropped == 0 || b.Len()*maxLine > maxBytes+maxLine {
		t.Errorf("the buffer has %d lines, and has dropped %d", b.Len(), b.Dropped)
	}
}

func FuzzOnlyTextAndColoursAreKept(f *testing.F) {
	colour := regexp.MustCompile("\x1b\\[[0-9:;]*m")
	isUnsafe := func(r rune) bool { return r != '\ufffd' && text.Unsafe(r) }
	f.Add([]byte("10%\r\x1b[31m20%\b\b\n\x1b]0;title\a\xff\t長"), 9)
	f.Fuzz(func(t *testing.T, output []byte, cut int) {
		var b Buffer
		cut = max(0, min(cut, len(output)))
		b.Write(output[:cut])
		b.Write(output[cut:])
		for i := range b.Len() {
			if strings.ContainsFunc(colour.ReplaceAllString(b.Line(i), ""), isUnsafe) {
				t.Errorf("got %q", b.Line(i))
			}
		}
	})
}
