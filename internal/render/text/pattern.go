package text

import (
	"regexp"
	"sync"
)

// Pattern returns a regular expression, which it compiles on first use. Compiling every expression at start-up
// would make each command about 10% slower.
type Pattern func() *regexp.Regexp

// NewPattern returns the Pattern for an expression. The Pattern panics on first use if the expression is invalid.
func NewPattern(expression string) Pattern {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
