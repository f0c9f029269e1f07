package palette

import "strings"

// match is how well a typed word matches a word of some text. Higher is better.
type match int

const (
	none match = iota
	// abbreviation is the first letter and then any others in order, as "drn" is for "drain".
	abbreviation
	inside
	prefix
	exact
)

// scores holds how well each typed word matches some text.
type scores []match

// combined adds up the points of each word's better match, and reports whether every word has one. other may be nil.
func (s scores) combined(other scores) (total int, all bool) {
	for w, best := range s {
		if other != nil {
			best = max(best, other[w])
		}
		if best == none {
			return 0, false
		}
		total += pointsPerMatch * int(best)
	}
	return total, true
}

// score matches each word against the words of a text. Both must be in lower case.
func score(words []string, text string) scores {
	s := make(scores, len(words))
	for candidate := range strings.FieldsSeq(text) {
		candidate = strings.Trim(candidate, ",;:()")
		for w, word := range words {
			s[w] = max(s[w], matchWord(word, candidate))
		}
	}
	return s
}

func matchWord(word, candidate string) match {
	switch {
	case word == candidate:
		return exact
	case strings.HasPrefix(candidate, word):
		return prefix
	case strings.Contains(candidate, word):
		return inside
	case candidate != "" && candidate[0] == word[0] && isSubsequence(word, candidate):
		return abbreviation
	}
	return none
}

// isSubsequence reports whether text has the bytes of word in order.
func isSubsequence(word, text string) bool {
	for i := range len(word) {
		at := strings.IndexByte(text, word[i])
		if at < 0 {
			return false
		}
		text = text[at+1:]
	}
	return true
}
