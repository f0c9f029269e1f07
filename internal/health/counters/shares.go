package counters

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// Share counts this client's calls to an NFS or Lustre file system.
type Share struct {
	// Name is an NFS mount's path, or a Lustre file system's name.
	Name   string `cbor:"Name"`
	Lustre bool   `cbor:"Lustre,omitempty"`
	// Metadata counts the calls that move no file data, and Resent those that timed out.
	Metadata uint64 `cbor:"Metadata"`
	Resent   uint64 `cbor:"Resent"`
}

// dataCalls are NFS's operations that are about a file's content, or about no file.
var dataCalls = strings.Fields("NULL READ READ_PLUS WRITE COMMIT COPY SEQUENCE RENEW")

func (r *Reader) readShares(into *Reading) error {
	self, err := r.self()
	if err != nil {
		return err
	}
	mounts, err := self.MountStats()
	for _, m := range mounts {
		stats, isNFS := m.Stats.(*procfs.MountStatsNFS)
		if !isNFS || len(into.Shares) == mostListed {
			continue
		}
		share := Share{Name: unescape.Replace(m.Mount)}
		for _, op := range stats.Operations {
			if share.Resent += max(op.Transmissions-min(op.Requests, op.Transmissions), op.MajorTimeouts); !slices.Contains(dataCalls, op.Operation) {
				share.Metadata += op.Requests
			}
		}
		into.Shares = append(into.Shares, share)
	}
	if into.Shares = append(into.Shares, r.lustreShares()...); len(into.Shares) > 0 {
		return nil
	} else if err != nil {
		return err
	}
	return errors.New("it mounts no NFS or Lustre")
}

// lustreNames splits a client's device, "scratch-OST0004-osc-ffff88", into file system and target.
func lustreNames(dir string) (system, target string) {
	parts := strings.Split(path.Base(dir), "-")
	if len(parts) < 4 {
		return path.Base(dir), ""
	}
	return strings.Join(parts[:len(parts)-3], "-"), parts[len(parts)-3]
}

func (r *Reader) lustreShares() []Share {
	shares := map[string]Share{}
	for _, dir := range r.glob("proc/fs/lustre/[mo][ds]c/*-*") {
		system, _ := lustreNames(dir)
		timeouts, _ := r.keyed(dir+"/import", "timeouts:") // an idle target may show none
		share := Share{Name: system, Lustre: true, Metadata: shares[system].Metadata, Resent: shares[system].Resent + timeouts}
		for line := range strings.Lines(r.text(dir + "/md_stats")) {
			if fields := strings.Fields(line); len(fields) >= 3 && fields[2] == "samples" {
				calls, _ := strconv.ParseUint(fields[1], 10, 64)
				share.Metadata += calls
			}
		}
		shares[system] = share
	}
	return slices.SortedFunc(maps.Values(shares), func(a, b Share) int { return strings.Compare(a.Name, b.Name) })
}

// Target sums up how full the object storage targets of a Lustre file system are, as fractions of 1.
type Target struct {
	System  string  `cbor:"System"`
	Fullest string  `cbor:"Fullest"`
	Count   int     `cbor:"Count"`
	Most    float64 `cbor:"Most"`
	Mean    float64 `cbor:"Mean"`
}

// targetPeriod spares the servers: each target that is read is a call to one.
const targetPeriod = 5 * time.Minute

func (r *Reader) readTargets(into *Reading) error {
	dirs := r.glob("sys/fs/lustre/osc/*-*")
	if len(dirs) == 0 {
		return errors.New("it mounts no Lustre")
	}
	if r.fills == nil || into.Uptime-r.fillsAt >= targetPeriod {
		fills, silent, _ := r.targets.Ask("", time.Now().Add(answerTime), func() ([]Target, error) { return r.sumUp(dirs), nil })
		if silent > 0 {
			return errors.New("its Lustre targets do not answer")
		}
		r.fills, r.fillsAt = fills, into.Uptime
	}
	into.Targets = r.fills
	return nil
}

func (r *Reader) sumUp(dirs []string) (all []Target) {
	for _, dir := range dirs {
		system, name := lustreNames(dir)
		total := r.number(dir + "/kbytestotal")
		if total == 0 { // it is inactive
			continue
		} else if len(all) == 0 || all[len(all)-1].System != system {
			all = append(all, Target{System: system})
		}
		t, full := &all[len(all)-1], 1-float64(r.number(dir+"/kbytesavail"))/float64(total)
		if t.Count++; full > t.Most {
			t.Most, t.Fullest = full, name
		}
		t.Mean += (full - t.Mean) / float64(t.Count)
	}
	return all
}
