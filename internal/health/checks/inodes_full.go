package checks

import (
	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var inodesFull = Check{
	Code: "inodes-full", Area: Storage, BySubject: true,
	Hides:     []Code{"failing-node"},
	hidesFrom: Critical,
	needs:     counters.MountProbe,
	evaluate:  checkInodesFull,
}

func checkInodesFull(e *Evaluation) {
	inodes := func(m counters.Mount) (used, free uint64) { return m.InodesUsed, m.InodesFree }
	e.eachFullMount(inodes, func(m counters.Mount, full float64) {
		e.report(Symptom{
			Severity: criticalIf(full >= criticallyFull),
			Subject:  m.Path,
			Summary:  m.Path + " has used " + percent(full) + " of its inodes",
			Evidence: evidence("%s has room for %d more files, of %d", m.Path, m.InodesFree, m.InodesUsed+m.InodesFree),
			Cause:    "a very large number of small files, such as package caches or per-task output",
			Next:     "find the directories with the most files, and remove or archive them",
			Command:  "du -x --inodes -d 2 " + text.Quote(m.Path) + " 2>/dev/null | sort -n | tail",
			Remote:   true,
		})
	})
}
