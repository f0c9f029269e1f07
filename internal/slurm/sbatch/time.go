package sbatch

import (
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
)

var slurmTime = text.NewPattern(`^(?:(\d{1,4})-)?(\d{0,6})(?::(\d{1,6}))?(?::(\d{1,6}))?$`)

// time handles --time. A value in Slurm's notation is rounded up to minutes. hecate's notation ("2h") is accepted too.
func (s *Script) time(value string) error {
	if lower := strings.ToLower(value); lower == "unlimited" || lower == "infinite" || lower == "-1" {
		return nil
	}
	limit, ok := ParseTime(value)
	switch {
	case !ok:
		return s.set("time", value)
	case limit == 0: // no limit
		return nil
	default:
		return s.set("time", strconv.Itoa(int((limit+time.Minute-1)/time.Minute))+"m")
	}
}

// ParseTime parses a time limit in one of Slurm's numeric forms: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
func ParseTime(value string) (limit time.Duration, ok bool) {
	m := slurmTime().FindStringSubmatch(value)
	if m == nil || value == "" {
		return 0, false
	}
	fields := []time.Duration{24 * time.Hour, time.Hour, time.Minute, time.Second}
	if m[1] == "" && m[4] == "" { // minutes, or minutes:seconds
		fields = []time.Duration{0, time.Minute, time.Second, 0}
	}
	for i, unit := range fields {
		n, _ := strconv.Atoi(m[i+1]) // a missing field is zero
		limit += time.Duration(n) * unit
	}
	return limit, true
}
