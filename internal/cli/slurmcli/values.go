package slurmcli

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// This file writes and reads values as Slurm does.

// orNull stands for a missing string, as Slurm's printf does.
func orNull(value string) string { return cmp.Or(value, "(null)") }

// clock writes [D-]HH:MM:SS.
func clock(d time.Duration) string {
	seconds := int64(d / time.Second)
	words := fmt.Sprintf("%02d:%02d:%02d", seconds/3600%24, seconds/60%60, seconds%60)
	if days := seconds / 86400; days > 0 {
		return fmt.Sprint(days, "-", words)
	}
	return words
}

// shortClock writes M:SS, H:MM:SS or D-HH:MM:SS.
func shortClock(d time.Duration) string {
	if d >= 24*time.Hour {
		return clock(d)
	}
	return strings.TrimPrefix(strings.TrimPrefix(clock(d), "00:"), "0")
}

// limit writes a time limit, of which zero means none.
func limit(d time.Duration, write func(time.Duration) string) string {
	if d == 0 {
		return "UNLIMITED"
	}
	return write(d)
}

// cpuTime writes MM:SS.mmm below an hour.
func cpuTime(d time.Duration) string {
	if d >= time.Hour || d < time.Millisecond {
		return clock(d)
	}
	return fmt.Sprintf("%s.%03d", clock(d)[3:], d.Milliseconds()%1000)
}

const isoTime = "2006-01-02T15:04:05"

// timeVerbs translates strftime's, for SLURM_TIME_FORMAT.
var timeVerbs = map[string]string{
	"%Y": "2006", "%y": "06", "%m": "01", "%d": "02", "%e": "_2", "%H": "15", "%M": "04", "%S": "05", "%a": "Mon", "%b": "Jan",
	"%F": time.DateOnly, "%T": time.TimeOnly, "%R": "15:04", "%D": "01/02/06", "%Z": "MST", "%z": "-0700", "%j": "002",
}

var timeVerb = text.NewPattern(`%.`)

// stamp writes a time, or unknown if it is zero.
func stamp(t time.Time, unknown string) string {
	format := os.Getenv("SLURM_TIME_FORMAT")
	switch t = t.Local(); {
	case t.IsZero():
		return unknown
	case !strings.Contains(format, "%"):
		return t.Format(isoTime)
	}
	return timeVerb().ReplaceAllStringFunc(format, func(verb string) string {
		if verb == "%s" {
			return strconv.FormatInt(t.Unix(), 10)
		}
		return cmp.Or(t.Format(timeVerbs[verb]), verb)
	})
}

// size writes bytes in the largest unit, from M up, in which they are a whole number.
func size(bytes int64) string {
	n, unit := bytes/units.MB, 0
	for ; n > 0 && n%1024 == 0 && unit < 2; n /= 1024 {
		unit++
	}
	if n == 0 {
		return "0"
	}
	return strconv.FormatInt(n, 10) + "MGT"[unit:unit+1]
}

var (
	relativeTime = text.NewPattern(`^now([+-]\d+)(|s|seconds?|minutes?|hours?|days?|weeks?)$`)
	timeLayouts  = []string{
		isoTime, "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly, "2006-01-02-15:04:05", "2006-01-02-15:04",
		"1/2/06-15:04:05", "1/2/06-15:04", "1/2/06", "1.2.06", "010206",
		"1/2-15:04:05", "1/2-15:04", "1/2", "1.2", "0102",
	}
)

// parseTime reads the forms of sacct's --starttime and --endtime.
func parseTime(s string, now time.Time) (time.Time, bool) {
	now = now.Local()
	year, month, day := now.Date()
	word := strings.ToLower(s)
	if m := relativeTime().FindStringSubmatch(word); m != nil {
		n, _ := strconv.Atoi(m[1])
		unit := map[byte]time.Duration{
			's': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': 24 * time.Hour, 'w': 7 * 24 * time.Hour,
		}
		return now.Add(time.Duration(n) * unit[(m[2] + "s")[0]]), true
	}
	hours := map[string]int{"today": 0, "midnight": 0, "noon": 12, "fika": 15, "teatime": 16, "tomorrow": 24}
	if hour, named := hours[word]; named {
		return time.Date(year, month, day, hour, 0, 0, 0, time.Local), true
	}
	for _, layout := range []string{time.TimeOnly, "15:04"} {
		if t, err := time.Parse(layout, s); err == nil {
			return time.Date(year, month, day, t.Hour(), t.Minute(), t.Second(), 0, time.Local), true
		}
	}
	for _, layout := range timeLayouts {
		if t, err := time.ParseInLocation(layout, s, time.Local); err == nil && t.Year() == 0 {
			return t.AddDate(year, 0, 0), true
		} else if err == nil {
			return t, true
		}
	}
	return now, word == "now"
}
