package checks

import "hecate/internal/health/counters"

var mountReadOnly = Check{
	Code: "mount-readonly", Area: Storage, BySubject: true, Hides: []Code{"failing-node", "kernel-errors"}, needs: counters.MountProbe,
	judge: func(e *Exam) {
		for _, m := range e.Now.Mounts {
			if !m.Turned {
				continue
			}
			s := Symptom{
				Severity: Critical, Subject: m.Path, Summary: m.Path + " has turned read-only", Evidence: evidence("%s (%s) took writes, and no longer does", m.Path, m.Type),
				Cause: "the kernel protects a file system in which it has found errors", Next: "drain the node, check the disk, and run fsck before mounting it again",
				Command: "journalctl -k -p err -n 20 --no-pager", Remote: true,
			}
			if last := e.Now.Log[counters.DiskTrouble].Last; last != "" {
				s.Evidence = append(s.Evidence, "the kernel said: "+last)
			}
			e.report(s)
		}
	},
}
