package checks

import (
	"cmp"
	"slices"

	"hecate/internal/health/counters"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// A vast file system with a tenth to spare is not nearly full.
var diskFull = Check{
	Code: "disk-full", Area: Storage, BySubject: true, Hides: []Code{"failing-node"}, hidesFrom: Critical, needs: counters.MountProbe,
	judge: func(e *Exam) {
		for _, m := range fullestFirst(e.Now.Mounts, func(m counters.Mount) float64 { return ratio(float64(m.Free), float64(m.Used)) }) {
			full := e.fullness(m, m.Used, m.Free)
			if full < e.nearlyFull(m) || full < 0.98 && m.Free > uint64(100*units.GB) {
				continue
			}
			s := Symptom{
				Severity: severity(full >= 0.98), Subject: m.Path, Summary: m.Path + " is " + percent(full) + " full",
				Evidence: evidence("%s has %s free of %s", m.Path, units.Bytes(int64(m.Free)), units.Bytes(int64(m.Used+m.Free))),
				Cause:    "results, logs or caches that have piled up", Next: "find what is largest and remove it",
				Command: "du -xh -d 2 " + text.Quote(m.Path) + " 2>/dev/null | sort -h | tail", Remote: true,
			}
			paired([]counters.Mount{m}, e.Before.Mounts, func(m counters.Mount) string { return m.Path }, func(now, before counters.Mount) {
				if growth := e.rate(now.Used, before.Used); growth >= float64(100*units.KB) && before.Used > 0 && m.Free > 0 {
					s.Evidence = append(s.Evidence, "it grows by "+bytesPerSecond(growth)+", which fills it in "+duration(float64(m.Free)/growth))
				}
			})
			if m.HoldsState {
				s.Evidence = append(s.Evidence, "it holds hecate's state and the files of its jobs")
				s.Next += "; `hecate du " + e.Name + "` lists what hecate keeps there, and `hecate clean " + e.Name + "` frees its caches"
			}
			e.nameHoard(&s, m)
			e.report(s)
		}
	},
}

func fullestFirst(mounts []counters.Mount, room func(counters.Mount) float64) []counters.Mount {
	return slices.SortedStableFunc(slices.Values(mounts), func(a, b counters.Mount) int { return cmp.Compare(room(a), room(b)) })
}

// fullness measures the used share of something on a mount that takes writes.
func (e *Exam) fullness(m counters.Mount, used, free uint64) float64 {
	if m.ReadOnly {
		return 0
	}
	return e.measure(ratio(float64(used), float64(used)+float64(free)))
}

// nearlyFull is lower once it has been passed, so that a finding does not come and go.
func (e *Exam) nearlyFull(m counters.Mount) float64 {
	if slices.Contains(e.Track.subjects, m.Path) {
		return 0.89
	}
	return 0.9
}

// nameHoard names the job that filled a file system: one that has a twentieth of what is used, or more than is left.
func (e *Exam) nameHoard(s *Symptom, m counters.Mount) {
	h := m.Hoard
	if size := uint64(max(0, h.Bytes)); size < uint64(units.MB) || size < m.Used/20 && size < max(m.Free, uint64(units.GB)) {
		return
	}
	who, own := "job "+h.Job.Job.String(), h.Job.Store == e.Store
	if !own {
		who += " of another coordinator"
	}
	running := slices.ContainsFunc(e.Jobs, func(j Job) bool { return j.Identity() == h.Job })
	s.Summary += "; " + who + " has " + units.Bytes(h.Bytes) + " there"
	switch s.Cause = "the files or the log of " + who; {
	case h.Path != "":
		s.Cause = who + " is writing " + text.Clip(h.Path, 200)
	case h.InWorkspace:
		s.Cause = "the workspace of " + who + ", with its kept directories"
	}
	switch id := h.Job.Job.String(); {
	case own && running:
		s.Next = "`hecate cancel " + id + "` ends it; `hecate du " + e.Name + "` lists what hecate keeps there"
	case own && !h.InWorkspace:
		s.Next = "`hecate get " + id + "` fetches its files, and `hecate clean --job " + id + "` deletes them"
	}
}
