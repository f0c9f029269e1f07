// Package version identifies this build and compares versions.
package version

import (
	"cmp"
	"runtime/debug"

	"golang.org/x/mod/semver"
)

// Number is this build's semantic version. A build may set it with -ldflags -X.
var Number = "1.1.0"

// commit is set with -ldflags -X by builds that must record their revision even if GOFLAGS turns off VCS stamping.
var commit string

// Commit returns the revision that was built, or "" if the build did not record it.
func Commit() string { return cmp.Or(commit, Setting("vcs.revision")) }

// Setting returns a build setting such as "-race" or "-gcflags", or "".
func Setting(key string) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == key {
				return setting.Value
			}
		}
	}
	return ""
}

// Compare is negative if this build is older than other, and positive if it is newer.
func Compare(other string) int { return semver.Compare("v"+Number, "v"+other) }
