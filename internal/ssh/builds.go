package ssh

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"hecate/internal/host/daemon"
)

// platform is a GOOS and a GOARCH.
type platform struct{ os, arch string }

var (
	goosByUname   = map[string]string{"Linux": "linux", "Darwin": "darwin"}
	goarchByUname = map[string]string{
		"x86_64": "amd64", "amd64": "amd64", "aarch64": "arm64", "arm64": "arm64",
		"riscv64": "riscv64", "ppc64le": "ppc64le",
	}
)

// parsePlatform parses the output of `uname -sm`, and reports whether hecate supports that platform.
func parsePlatform(uname string) (platform, bool) {
	system, machine, _ := strings.Cut(uname, " ")
	p := platform{os: goosByUname[system], arch: goarchByUname[machine]}
	return p, p.os != "" && p.arch != ""
}

func (p platform) fileName() string { return "hecate-" + p.os + "-" + p.arch }

// platformOfFile is the inverse of fileName, and reports whether hecate supports that platform.
func platformOfFile(name string) (platform, bool) {
	system, arch, _ := strings.Cut(strings.TrimPrefix(name, "hecate-"), "-")
	supported := slices.Contains(slices.Collect(maps.Values(goosByUname)), system) &&
		slices.Contains(slices.Collect(maps.Values(goarchByUname)), arch)
	return platform{os: system, arch: arch}, supported
}

// build is a hecate executable on this machine that can be uploaded to a peer.
type build struct {
	path, sum string
	size      int64
}

// remotePath returns where the build is installed on a peer, as a shell word that uses the remote shell's $state.
func (b build) remotePath() string { return `"$state"/` + daemon.BinaryPath(b.sum) }

// builds lists the builds that exist for a platform, in order of preference.
func (s Client) builds(p platform) (builds []build) {
	var paths []string
	if self, err := os.Executable(); err == nil && p == (platform{runtime.GOOS, runtime.GOARCH}) {
		paths = append(paths, self)
	}
	if s.Shipped != "" {
		paths = append(paths,
			filepath.Join(s.Shipped, p.fileName()),
			filepath.Join(s.Shipped, "..", "lib", "hecate", p.fileName()))
	}
	for _, path := range append(paths, s.userBuildPath(p)) {
		if b, err := loadBuild(path); err == nil {
			builds = append(builds, b)
		}
	}
	return builds
}

// userBuildPath returns where users are told to put a build that they compile themselves.
func (s Client) userBuildPath(p platform) string {
	return filepath.Join(s.Home.Root, "agents", p.fileName())
}

// checksums caches the checksums of builds, so that a build is not hashed again for each peer.
var checksums = struct {
	sync.Mutex
	byFile map[fileVersion]string
}{byFile: map[fileVersion]string{}}

type fileVersion struct {
	path     string
	size     int64
	modified time.Time
}

func loadBuild(path string) (build, error) {
	info, err := os.Stat(path)
	if err != nil {
		return build{}, err
	}
	checksums.Lock()
	defer checksums.Unlock()
	file := fileVersion{path, info.Size(), info.ModTime()}
	if checksums.byFile[file] == "" {
		sum, err := daemon.Checksum(path)
		if err != nil {
			return build{}, err
		}
		checksums.byFile[file] = sum
	}
	return build{path: path, sum: checksums.byFile[file], size: info.Size()}, nil
}
