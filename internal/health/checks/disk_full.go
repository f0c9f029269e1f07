package checks

import (
	"cmp"
	"fmt"
	"slices"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

var diskFull = Check{
	Code: "disk-full", Area: Storage, BySubject: true,
	Hides:     []Code{"failing-node"},
	hidesFrom: Critical,
	needs:     counters.MountProbe,
	evaluate:  checkDiskFull,
}

// criticallyFull is the used fraction of space or inodes at which a finding becomes critical.
const criticallyFull = 0.98

func checkDiskFull(e *Evaluation) {
	space := func(m counters.Mount) (used, free uint64) { return m.Used, m.Free }
	e.eachFullMount(space, func(m counters.Mount, full float64) {
		if full < criticallyFull && m.Free > uint64(100*units.GB) { // a huge file system still has plenty of room
			return
		}
		s := Symptom{
			Severity: criticalIf(full >= criticallyFull),
			Subject:  m.Path,
			Summary:  m.Path + " is " + percent(full) + " full",
			Evidence: evidence("%s has %s free of %s", m.Path, units.Bytes(int64(m.Free)), units.Bytes(int64(m.Used+m.Free))),
			Cause:    "results, logs or caches have piled up",
			Next:     "find the largest directories and remove what is not needed",
			Command:  "du -xh -d 2 " + text.Quote(m.Path) + " 2>/dev/null | sort -h | tail",
			Remote:   true,
		}
		if growth := e.growthRate(m); growth >= float64(100*units.KB) && m.Free > 0 {
			s.addEvidence("usage grows by %s, which fills the file system in %s",
				bytesPerSecond(growth), duration(float64(m.Free)/growth))
		}
		if m.HoldsState {
			s.addEvidence("this file system holds hecate's state and job files")
			s.Next += fmt.Sprintf("; `hecate du %s` lists what hecate keeps there, and `hecate clean %[1]s` frees its caches",
				e.Name)
		}
		if filledByJob(m) {
			e.attributeToJob(&s, m.TopJob)
		}
		e.report(s)
	})
}

// eachFullMount calls f for every writable mount that is nearly out of the resource that usage returns, fullest first.
// It records the highest used fraction as the check's level.
func (e *Evaluation) eachFullMount(
	usage func(counters.Mount) (used, free uint64), f func(m counters.Mount, full float64),
) {
	room := func(m counters.Mount) float64 {
		used, free := usage(m)
		return ratio(float64(free), float64(used))
	}
	fullestFirst := func(a, b counters.Mount) int { return cmp.Compare(room(a), room(b)) }
	for _, m := range slices.SortedStableFunc(slices.Values(e.Now.Mounts), fullestFirst) {
		if m.ReadOnly {
			continue
		}
		used, free := usage(m)
		full := ratio(float64(used), float64(used)+float64(free))
		e.recordLevel(full)
		if full >= e.fullThreshold(m) {
			f(m, full)
		}
	}
}

// fullThreshold returns the used fraction at which a mount is reported. It is lower for a mount that is already
// reported, so that the finding does not flap.
func (e *Evaluation) fullThreshold(m counters.Mount) float64 {
	if slices.Contains(e.History.subjects, m.Path) {
		return 0.89
	}
	return 0.9
}

// growthRate returns how fast a mount is filling, in bytes per second, or zero if its earlier usage is unknown.
func (e *Evaluation) growthRate(m counters.Mount) float64 {
	i := slices.IndexFunc(e.Before.Mounts, func(old counters.Mount) bool { return old.Path == m.Path })
	if i < 0 || e.Before.Mounts[i].Used == 0 {
		return 0
	}
	return e.rate(m.Used, e.Before.Mounts[i].Used)
}

// filledByJob reports whether one job uses enough of a mount to be named as the cause: at least 5% of the used space,
// or at least 1 GB and as much as is still free.
func filledByJob(m counters.Mount) bool {
	size := uint64(max(0, m.TopJob.Bytes))
	return size >= uint64(units.MB) && (size >= m.Used/20 || size >= max(m.Free, uint64(units.GB)))
}

// attributeToJob rewrites a symptom to name the job that filled the file system.
func (e *Evaluation) attributeToJob(s *Symptom, top counters.JobUsage) {
	id := top.Job.Job.String()
	name := "job " + id
	ours := top.Job.Store == e.Store
	if !ours {
		name += " of another coordinator"
	}
	s.Summary += "; " + name + " has " + units.Bytes(top.Bytes) + " there"

	switch {
	case top.Path != "":
		s.Cause = name + " is writing " + text.Clip(top.Path, 200)
	case top.InWorkspace:
		s.Cause = "the workspace of " + name + ", with its kept directories"
	default:
		s.Cause = "the files or the log of " + name
	}

	running := slices.ContainsFunc(e.Jobs, func(j Job) bool { return j.Identity() == top.Job })
	switch {
	case ours && running:
		s.Next = "`hecate cancel " + id + "` ends the job; `hecate du " + e.Name + "` lists what hecate keeps there"
	case ours && !top.InWorkspace:
		s.Next = "`hecate get " + id + "` fetches its files, and `hecate clean --job " + id + "` deletes them"
	}
}
