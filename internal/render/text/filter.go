package text

import "unicode/utf8"

// maxSequence is the longest escape sequence, in bytes. The rest of a longer one is shown as text.
const maxSequence = 4096

// Filter makes a program's output safe for a terminal. It keeps text, line endings, tabs, colours and erasing within
// a line, which progress bars need. It drops sequences that move the cursor elsewhere, set the title or use the
// clipboard. The output may be split at any byte between calls.
type Filter struct {
	pending []byte // an unfinished sequence or character
}

// Append adds the safe part of p to out.
func (f *Filter) Append(out, p []byte) []byte {
	if len(f.pending) > 0 {
		p = append(f.pending, p...)
		f.pending = nil
	}
	for len(p) > 0 {
		n, keep := 1, true
		switch b := p[0]; {
		case b == 0x1b:
			n, keep = scanEscape(p)
		case b < ' ' || b == 0x7f:
			keep = b == '\n' || b == '\r' || b == '\t' || b == '\b'
		case b >= utf8.RuneSelf && !utf8.FullRune(p):
			n = 0
		case b >= utf8.RuneSelf:
			var r rune
			r, n = utf8.DecodeRune(p)
			if Unsafe(r) {
				out = append(out, '?')
				keep = false
			}
		}
		if n == 0 {
			f.pending = append(f.pending, p...)
			break
		}
		if keep {
			out = append(out, p[:n]...)
		}
		p = p[n:]
	}
	return out
}

// scanEscape returns the length of the escape sequence at the start of p, and whether it is safe to keep.
// The length is zero if the sequence is unfinished.
func scanEscape(p []byte) (n int, keep bool) {
	if len(p) < 2 {
		return 0, false
	}
	bounded := p[:min(len(p), maxSequence)]
	switch kind := p[1]; {
	case kind == '[':
		n, keep = scanCSI(bounded)
	case kind == ']' || kind == 'P' || kind == '_' || kind == '^' || kind == 'X':
		n = scanControlString(bounded)
	case !isPrintable(kind):
		return 1, false
	case kind <= '/':
		n = scanIntermediates(bounded)
	default:
		return 2, false
	}
	if n == 0 && len(p) >= maxSequence {
		return 2, false
	}
	return n, keep
}

// scanCSI scans a sequence that starts with ESC [. Only colours (m) and erasing within a line (K) are kept, and
// only with numeric parameters.
func scanCSI(p []byte) (n int, keep bool) {
	numeric := true
	for i := 2; i < len(p); i++ {
		switch b := p[i]; {
		case !isPrintable(b):
			return i, false
		case b >= '@':
			return i + 1, numeric && (b == 'm' || b == 'K')
		case b < '0' || b > ';':
			numeric = false
		}
	}
	return 0, false
}

// scanControlString scans an OSC, DCS, APC, PM or SOS string. It ends with BEL, or before an ESC or a newline.
func scanControlString(p []byte) int {
	for i := 2; i < len(p); i++ {
		switch p[i] {
		case '\a':
			return i + 1
		case 0x1b, '\n':
			return i
		}
	}
	return 0
}

// scanIntermediates scans a sequence of intermediate bytes and one final byte, such as ESC ( 0.
func scanIntermediates(p []byte) int {
	for i := 2; i < len(p); i++ {
		switch b := p[i]; {
		case !isPrintable(b):
			return i
		case b >= '0':
			return i + 1
		}
	}
	return 0
}

func isPrintable(b byte) bool { return ' ' <= b && b <= '~' }
