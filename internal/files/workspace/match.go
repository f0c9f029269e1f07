package workspace

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Matches reports whether any pattern matches path or one of its parent directories.
func Matches(patterns []string, path string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		return pattern == "." || pattern == path || strings.HasPrefix(path, pattern+"/") ||
			doublestar.MatchUnvalidated(pattern, path) || doublestar.MatchUnvalidated(pattern+"/**", path)
	})
}

// mayMatch reports whether any pattern could match a path inside dir.
func mayMatch(patterns []string, dir string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		base, rest := doublestar.SplitPattern(pattern)
		if strings.Contains(rest, "**") {
			return base == "." || strings.HasPrefix(dir+"/", base+"/") || strings.HasPrefix(base, dir+"/")
		}
		parts := strings.Split(pattern, "/")
		depth := min(strings.Count(dir, "/")+1, len(parts))
		return Matches([]string{strings.Join(parts[:depth], "/")}, dir)
	})
}
