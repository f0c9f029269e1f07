package checks

import "hecate/internal/health/counters"

var mountReadOnly = Check{
	Code: "mount-readonly", Area: Storage, BySubject: true,
	Hides:    []Code{"failing-node", "kernel-errors"},
	needs:    counters.MountProbe,
	evaluate: checkMountReadOnly,
}

func checkMountReadOnly(e *Evaluation) {
	for _, m := range e.Now.Mounts {
		if !m.BecameReadOnly {
			continue
		}
		s := Symptom{
			Severity: Critical,
			Subject:  m.Path,
			Summary:  m.Path + " has turned read-only",
			Evidence: evidence("%s (%s) was writable and is now read-only", m.Path, m.Type),
			Cause:    "the kernel makes a file system read-only when it finds errors on it",
			Next:     "drain the node, check the disk, and run fsck before mounting it again",
			Command:  "journalctl -k -p err -n 20 --no-pager",
			Remote:   true,
		}
		s.addKernelLine(e.Now.Log[counters.LogDisk])
		e.report(s)
	}
}
