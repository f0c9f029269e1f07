package text

import "unicode/utf8"

// maxSequence bounds an escape sequence. What goes on for longer was not one, and shows as text.
const maxSequence = 4096

// Filter makes a program's output safe for a terminal. It keeps text, line ends,
// tabs, colours and erasing within a line, which progress bars need. It drops
// what would move the cursor elsewhere, set the title or reach the clipboard.
// Output may be cut anywhere between calls.
type Filter struct {
	held []byte // an unfinished sequence or character
}

// Append adds the safe part of p to out.
func (f *Filter) Append(out, p []byte) []byte {
	if len(f.held) > 0 {
		p, f.held = append(f.held, p...), nil
	}
	for len(p) > 0 {
		n, keep := 1, true
		switch b := p[0]; {
		case b == 0x1b:
			n, keep = escape(p)
		case b < ' ' || b == 0x7f:
			keep = b == '\n' || b == '\r' || b == '\t' || b == '\b'
		case b >= utf8.RuneSelf && !utf8.FullRune(p):
			n = 0
		case b >= utf8.RuneSelf:
			var r rune
			if r, n = utf8.DecodeRune(p); Unsafe(r) {
				out, keep = append(out, '?'), false
			}
		}
		if n == 0 {
			f.held = append(f.held, p...)
			break
		}
		if keep {
			out = append(out, p[:n]...)
		}
		p = p[n:]
	}
	return out
}

// escape returns the length of the sequence that p begins with, or zero if it is
// unfinished, and whether it is harmless.
func escape(p []byte) (n int, keep bool) {
	if len(p) < 2 {
		return 0, false
	}
	kind, plain := p[1], true
	isString := kind == ']' || kind == 'P' || kind == '_' || kind == '^' || kind == 'X'
	if kind != '[' && !isString && (kind < ' ' || kind > '/') {
		if kind < ' ' || kind > '~' {
			return 1, false
		}
		return 2, false
	}
	for i := 2; i < min(len(p), maxSequence); i++ {
		switch b := p[i]; {
		case isString && b == '\a':
			return i + 1, false
		case isString && (b == 0x1b || b == '\n'), !isString && (b < ' ' || b > '~'):
			return i, false
		case !isString && (b >= '@' || kind != '[' && b >= '0'):
			return i + 1, kind == '[' && plain && (b == 'm' || b == 'K')
		default:
			plain = plain && '0' <= b && b <= ';'
		}
	}
	if len(p) >= maxSequence {
		return 2, false
	}
	return 0, false
}
