package route

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/job"
	"hecate/internal/render/units"
)

// warningSignals has the signals that can serve as a warning, with their numbers on Linux, which Slurm scripts use.
var warningSignals = map[string]int{
	"HUP": 1, "INT": 2, "QUIT": 3, "ABRT": 6, "USR1": 10, "USR2": 12, "ALRM": 14, "TERM": 15, "CONT": 18,
	"TSTP": 20, "URG": 23, "XCPU": 24, "WINCH": 28,
}

// parseWarning parses "[B:]SIGNAL[@TIME]". As in Slurm, a bare TIME is in seconds and the default is a minute.
func parseWarning(s string) (job.Warning, error) {
	w := job.Warning{Before: time.Minute}
	name, before, timed := strings.Cut(strings.TrimSpace(s), "@")
	name = strings.ToUpper(name)
	// R concerns Slurm's reservations, and means nothing here.
	if prefix, rest, ok := strings.Cut(name, ":"); ok && strings.Trim(prefix, "BR") == "" {
		name = rest
		if strings.Contains(prefix, "B") {
			w.To = job.Leader
		}
	}
	for known, number := range warningSignals {
		if strings.TrimPrefix(name, "SIG") == known || name == strconv.Itoa(number) {
			w.Signal = known
		}
	}
	if w.Signal == "" {
		names := strings.Join(slices.Sorted(maps.Keys(warningSignals)), ", ")
		return job.Warning{}, fmt.Errorf("%q is not a signal that can warn a job; use one of %s", name, names)
	}
	var err error
	if seconds, notBare := strconv.ParseUint(before, 10, 24); notBare == nil {
		w.Before = time.Duration(seconds) * time.Second
	} else if timed {
		w.Before, err = units.ParseDuration(before)
	}
	return w, err
}

func formatWarning(w job.Warning) string {
	words := w.Signal + "@" + units.Duration(w.Before)
	if w.To == job.Leader {
		return "B:" + words
	}
	return words
}
