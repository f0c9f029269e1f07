package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"al.essio.dev/pkg/shellescape"
	"github.com/agnivade/levenshtein"
)

// Count formats a number with its noun: "1 slot" or "3 slots".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// List joins items as "a, b and c", or as "a, b, c and 4 more" if there are more than limit.
func List(items []string, limit int) string {
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > limit:
		return strings.Join(items[:limit], ", ") + " and " + strconv.Itoa(n-limit) + " more"
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

// Nearest returns the valid name that word is most likely a misspelling of, if any is close enough.
func Nearest(word string, valid []string) (string, bool) {
	word = strings.ToLower(word)
	best, bestDistance := "", max(2, len(word)/3)+1
	for _, name := range slices.Sorted(slices.Values(valid)) {
		distance := levenshtein.ComputeDistance(word, strings.ToLower(name))
		oneIsPrefix := strings.HasPrefix(name, word) || strings.HasPrefix(word, name)
		if oneIsPrefix && len(word) >= 3 && len(name) >= 3 {
			distance = min(distance, 2)
		}
		if distance < bestDistance && distance < max(len(word), len(name)) {
			best, bestDistance = name, distance
		}
	}
	return best, best != ""
}

// Unknown returns the error for a word that is not a valid name. It suggests the nearest name, or else lists them.
func Unknown(kind, word string, valid []string) error {
	if name, ok := Nearest(word, valid); ok {
		return fmt.Errorf("unknown %s %q; did you mean %q?", kind, word, name)
	}
	if len(valid) == 0 {
		return fmt.Errorf("unknown %s %q", kind, word)
	}
	return fmt.Errorf("unknown %s %q; known: %s", kind, word, List(slices.Sorted(slices.Values(valid)), 20))
}

// OneOf returns the valid value that equals word, ignoring letter case and surrounding space.
func OneOf[T ~string](kind, word string, valid ...T) (T, error) {
	if value := T(strings.ToLower(strings.TrimSpace(word))); slices.Contains(valid, value) {
		return value, nil
	}
	return "", Unknown(kind, word, Strings(valid))
}

// Strings converts named strings to plain ones. The result is never nil.
func Strings[T ~string](values []T) []string {
	plain := make([]string, len(values))
	for i, value := range values {
		plain[i] = string(value)
	}
	return plain
}

// Quote returns s as one argument for a POSIX shell. It leaves "NAME=value" unquoted, which a shell takes for an
// assignment if it is the first word of a command.
func Quote(s string) string { return shellescape.Quote(s) }

// IsWord reports whether s has 1 to limit bytes and consists of letters, digits and '_'. The characters in also
// are allowed too, except at the start.
func IsWord(s, also string, limit int) bool {
	for i, r := range s {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && (i == 0 || !strings.ContainsRune(also, r)) {
			return false
		}
	}
	return s != "" && len(s) <= limit
}

// VariableName returns a name in upper case, with _ for each character that is not an ASCII letter or digit.
func VariableName(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToUpper(name))
}
