package checks

import (
	"hecate/internal/health/counters"
	"hecate/internal/render/text"
)

var inodesFull = Check{
	Code: "inodes-full", Area: Storage, BySubject: true, Hides: []Code{"failing-node"}, hidesFrom: Critical, needs: counters.MountProbe,
	judge: func(e *Exam) {
		for _, m := range fullestFirst(e.Now.Mounts, func(m counters.Mount) float64 { return ratio(float64(m.InodesFree), float64(m.InodesUsed)) }) {
			if full := e.fullness(m, m.InodesUsed, m.InodesFree); full >= e.nearlyFull(m) {
				e.report(Symptom{
					Severity: severity(full >= 0.98), Subject: m.Path, Summary: m.Path + " has used " + percent(full) + " of its inodes",
					Evidence: evidence("%s has room for %d more files, of %d", m.Path, m.InodesFree, m.InodesUsed+m.InodesFree),
					Cause:    "very many small files, as in package caches or per-task output", Next: "find the directory with the most, and remove or archive them",
					Command: "du -x --inodes -d 2 " + text.Quote(m.Path) + " 2>/dev/null | sort -n | tail", Remote: true,
				})
			}
		}
	},
}
