package counters

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// parseLustreDevice splits a client's device directory, such as "scratch-OST0004-osc-ffff88", into the names of the
// file system and of the target.
func parseLustreDevice(dir string) (fileSystem, target string) {
	parts := strings.Split(path.Base(dir), "-")
	if len(parts) < 4 {
		return path.Base(dir), ""
	}
	return strings.Join(parts[:len(parts)-3], "-"), parts[len(parts)-3]
}

// lustreShares sums the counters of each file system's metadata and object storage targets.
func (r *Reader) lustreShares() []Share {
	shares := map[string]Share{}
	for _, dir := range r.glob("proc/fs/lustre/[mo][ds]c/*-*") {
		name, _ := parseLustreDevice(dir)
		timeouts, _ := r.readField(dir+"/import", "timeouts:") // an idle target may lack this line
		shares[name] = Share{
			Name:     name,
			Lustre:   true,
			Metadata: shares[name].Metadata + countLustreCalls(r.readText(dir+"/md_stats")),
			Resent:   shares[name].Resent + timeouts,
		}
	}
	return slices.SortedFunc(maps.Values(shares), func(a, b Share) int { return strings.Compare(a.Name, b.Name) })
}

// countLustreCalls sums the lines of a stats file, which look like "getattr 120 samples [reqs]".
func countLustreCalls(content string) (total uint64) {
	for line := range strings.Lines(content) {
		if fields := strings.Fields(line); len(fields) >= 3 && fields[2] == "samples" {
			calls, _ := strconv.ParseUint(fields[1], 10, 64)
			total += calls
		}
	}
	return total
}

// TargetUsage summarises how full the object storage targets of one Lustre file system are.
type TargetUsage struct {
	FileSystem string `cbor:"System"`
	// Fullest is the name of the fullest target.
	Fullest string `cbor:"Fullest"`
	Count   int    `cbor:"Count"`
	// Max and Mean are used fractions, from 0 to 1.
	Max  float64 `cbor:"Most"`
	Mean float64 `cbor:"Mean"`
}

// targetInterval is how often target usage is read. It is long because each target costs a call to its server.
const targetInterval = 5 * time.Minute

func (r *Reader) readTargets(into *Reading) error {
	dirs := r.glob("sys/fs/lustre/osc/*-*")
	if len(dirs) == 0 {
		return errors.New("it mounts no Lustre")
	}
	if r.targetUsage == nil || into.Uptime-r.targetUsageAt >= targetInterval {
		measure := func() ([]TargetUsage, error) { return r.measureTargets(dirs), nil }
		usage, hungFor, _ := r.targetCalls.Ask("", time.Now().Add(fileSystemTimeout), measure)
		if hungFor > 0 {
			return errors.New("its Lustre targets do not answer")
		}
		r.targetUsage, r.targetUsageAt = usage, into.Uptime
	}
	into.Targets = r.targetUsage
	return nil
}

// measureTargets needs dirs to be sorted, so that the targets of one file system are adjacent.
func (r *Reader) measureTargets(dirs []string) (all []TargetUsage) {
	for _, dir := range dirs {
		total := r.readNumber(dir + "/kbytestotal")
		if total == 0 { // an inactive target
			continue
		}
		fileSystem, target := parseLustreDevice(dir)
		if len(all) == 0 || all[len(all)-1].FileSystem != fileSystem {
			all = append(all, TargetUsage{FileSystem: fileSystem})
		}
		full := 1 - float64(r.readNumber(dir+"/kbytesavail"))/float64(total)
		usage := &all[len(all)-1]
		usage.Count++
		usage.Mean += (full - usage.Mean) / float64(usage.Count)
		if full > usage.Max {
			usage.Max, usage.Fullest = full, target
		}
	}
	return all
}
