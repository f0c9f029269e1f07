// Package text formats messages for people, and makes untrusted text safe to print on a terminal.
package text

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Clean makes s safe to draw on one line of a terminal. White space becomes a
// space; other controls, direction overrides and invalid bytes become '?'.
func Clean(s string) string {
	if IsPlain(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case Unsafe(r):
			return '?'
		}
		return r
	}, s)
}

var colour = NewPattern("\x1b\\[[0-9:;]*m")

// Colours returns the escape sequences in s that set colours and styles.
func Colours(s string) []string { return colour().FindAllString(s, -1) }

// CleanButColours is like Clean, but keeps the escape sequences that set colours and styles.
func CleanButColours(s string) string {
	var out strings.Builder
	done := 0
	for _, at := range colour().FindAllStringIndex(s, -1) {
		out.WriteString(Clean(s[done:at[0]]) + s[at[0]:at[1]])
		done = at[1]
	}
	return out.String() + Clean(s[done:])
}

// IsPlain reports whether s is all printable ASCII. Its display width then equals its length.
func IsPlain(s string) bool {
	for i := range len(s) {
		if !isPrintable(s[i]) {
			return false
		}
	}
	return true
}

// Unsafe reports whether r is invalid, a control character or a direction override: a terminal may act on those.
func Unsafe(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// EscapeJSON escapes the Unsafe characters that encoding/json leaves unescaped. The decoded value does not change.
func EscapeJSON(encoded string) string {
	var out strings.Builder
	for {
		i := strings.IndexFunc(encoded, func(r rune) bool { return r > '~' && r != utf8.RuneError && Unsafe(r) })
		if i < 0 {
			return out.String() + encoded
		}
		r, size := utf8.DecodeRuneInString(encoded[i:])
		fmt.Fprintf(&out, `%s\u%04x`, encoded[:i], r)
		encoded = encoded[i+size:]
	}
}

// Clip cuts s to at most n runes, ending in "..." if it was longer.
func Clip(s string, n int) string {
	if len(s) <= n || utf8.RuneCountInString(s) <= n {
		return s
	}
	return string([]rune(s)[:max(n-3, 0)]) + "..."
}

// LastLine returns the last line of s that is not blank.
func LastLine(s string) string {
	s = strings.TrimSpace(s)
	return strings.TrimSpace(s[strings.LastIndexByte(s, '\n')+1:])
}
