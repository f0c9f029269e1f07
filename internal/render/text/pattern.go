package text

import (
	"regexp"
	"sync"
)

// Pattern is a regular expression that is compiled when it is first called for. Compiling
// them all at the start would make every command take a tenth longer.
type Pattern func() *regexp.Regexp

// NewPattern takes an expression that must be valid.
func NewPattern(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
