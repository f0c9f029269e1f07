package route

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"hecate/internal/render/text"
)

// Protects reports whether a sensitive pattern matches an absolute path or any directory above it. A job that uses
// such a path is sensitive. Letter case and Unicode normalisation are ignored, as on many file systems.
func (t *Table) Protects(file string) bool {
	if len(t.SensitivePaths) == 0 {
		return false
	}
	file = fold(file)
	return slices.ContainsFunc(t.SensitivePaths, func(pattern string) bool { return matchesPath(fold(pattern), file) })
}

func fold(s string) string { return strings.ToLower(norm.NFC.String(s)) }

// matchesPath tries the pattern both as literal text and as a glob, because a file name may contain [ or {. A
// relative pattern matches at any depth.
func matchesPath(pattern, file string) bool {
	pattern = strings.TrimSuffix(strings.TrimSuffix(pattern, "/"), "/**")
	if pattern == "" || pattern[0] == '/' {
		return strings.HasPrefix(file+"/", pattern+"/") || matchesGlob(pattern, file)
	}
	literal := "/" + strings.TrimPrefix(pattern, "**/") + "/"
	return strings.Contains("/"+file+"/", literal) || matchesGlob("**/"+pattern, file)
}

func matchesGlob(pattern, file string) bool {
	return doublestar.MatchUnvalidated(pattern, file) || doublestar.MatchUnvalidated(pattern+"/**", file)
}

var (
	homeVariable  = text.NewPattern(`^\$(HOME|\{HOME\})(/|$)`)
	starsInName   = text.NewPattern(`(^|/)\*\*([^/*])`)
	braceContents = text.NewPattern(`\{[^}]*\}`)
)

// pathMistakes lists the ways of writing a path that can never match, and so would protect nothing.
var pathMistakes = []struct {
	pattern text.Pattern
	cause   string
}{
	{text.NewPattern(`^\.$|(^|/)\.\.(/|$)`),
		"the table has no current directory; write the path from / or ~/, with no .. in it"},
	{text.NewPattern(`^~[^/]`), "only your own ~ is expanded; write the path from /"},
	{text.NewPattern("(^|[^\\\\])\\$[\\w{(]|`|%\\w+%"),
		"no variable is expanded except a leading $HOME; write the path in full"},
	{text.NewPattern(`\\[\pL\pN]`), `write / between directories, not \`},
	{text.NewPattern(`:/|:~|[,;]\s*[/~]|,\s|\n`), "give one local path in each item of the list"},
	{text.NewPattern(`^!`), "a pattern cannot be negated"},
	{text.NewPattern(`^["']`), "leave out the inner quotes"},
}

// cleanSensitivePath returns a pattern in the form that Protects matches: "$HOME/a//b/" becomes "~/a/b",
// and "./a" becomes "a".
func cleanSensitivePath(written string) string {
	pattern := homeVariable().ReplaceAllString(strings.TrimSpace(written), "~$2")
	pattern = starsInName().ReplaceAllString(pattern, "$1**/*$2")
	if slices.Contains(strings.Split(pattern, "/"), "..") { // path.Clean would be wrong across a symlink
		return pattern
	}
	return path.Clean(pattern)
}

// checkSensitivePath says why a cleaned pattern could never match, or returns nil.
func checkSensitivePath(pattern string) error {
	outline := braceContents().ReplaceAllString(pattern, "{}")
	for _, mistake := range pathMistakes {
		if mistake.pattern().MatchString(outline) {
			return errors.New(mistake.cause)
		}
	}
	return nil
}

func (p *parser) addSensitivePath(written string) error {
	if strings.TrimSpace(written) == "" && !p.lenient || !doublestar.ValidatePattern(written) {
		return fmt.Errorf("%q is not a valid pattern", written)
	}
	pattern := cleanSensitivePath(written)
	if err := checkSensitivePath(pattern); err != nil && !p.lenient {
		return fmt.Errorf("%q would protect nothing: %w", written, err)
	}
	p.table.SensitivePaths = append(p.table.SensitivePaths, pattern)
	return nil
}
