package widget

import (
	"slices"
	"strings"
)

// Filter is a list of lower-case words, all of which a row must contain. An empty filter matches every row.
type Filter []string

// ParseFilter splits what the user typed into a filter.
func ParseFilter(typed string) Filter { return strings.Fields(strings.ToLower(typed)) }

// Match reports whether each word of the filter occurs in one of the fields, ignoring case.
func (f Filter) Match(fields ...string) bool {
	return len(f) == 0 || f.MatchLower(strings.ToLower(strings.Join(fields, " ")))
}

// MatchLower is a faster Match for text that is already joined and in lower case.
func (f Filter) MatchLower(text string) bool {
	return !slices.ContainsFunc(f, func(word string) bool { return !strings.Contains(text, word) })
}
