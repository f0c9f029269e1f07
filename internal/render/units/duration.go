package units

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
)

const (
	day = 24 * time.Hour
	// maxDays limits a parsed duration, so that sums of durations do not overflow.
	maxDays = 10000
)

var (
	clockPattern = text.NewPattern(`^(?:(\d{1,4})-)?(\d{1,5}):([0-5]\d):([0-5]\d)$`)
	daysPattern  = text.NewPattern(`^(\d+(?:\.\d+)?)d(.*)$`)
	longUnits    = strings.NewReplacer(" ", "", "days", "d", "day", "d", "hours", "h", "hour", "h",
		"minutes", "m", "minute", "m", "mins", "m", "min", "m",
		"seconds", "s", "second", "s", "secs", "s", "sec", "s")
)

// ParseDuration parses a positive duration: "90s", "1h30m", "2d", "10 min" or
// "[D-]HH:MM:SS". A bare number is ambiguous and is refused.
func ParseDuration(s string) (time.Duration, error) {
	plain := longUnits.Replace(strings.ToLower(s))
	if m := clockPattern().FindStringSubmatch(plain); m != nil {
		plain = fmt.Sprintf("0%sd%sh%sm%ss", m[1], m[2], m[3], m[4])
		plain = strings.TrimPrefix(plain, "0d")
	}
	var days float64
	if m := daysPattern().FindStringSubmatch(plain); m != nil {
		days, _ = strconv.ParseFloat(m[1], 64) // the pattern admits only numbers
		plain = "0s" + m[2]
	}
	d, err := time.ParseDuration(plain)
	if err != nil {
		return 0, fmt.Errorf("%q is not a duration; give a unit, as in 90s, 30m, 2h or 1d", s)
	}
	d += time.Duration(min(days, maxDays) * float64(day))
	if d <= 0 || d >= maxDays*day {
		return 0, fmt.Errorf("%q is out of range; a duration is above zero and under %d days", s, maxDays)
	}
	return d, nil
}

// Duration formats d in at most two units: "40ms", "8.1s", "21s", "4m10s", "2h", "3d4h".
func Duration(d time.Duration) string {
	switch {
	case d <= 0:
		return "0s"
	case d < time.Second:
		return strconv.FormatInt(max(d.Milliseconds(), 1), 10) + "ms"
	case d < 10*time.Second:
		return Number(d.Seconds()) + "s"
	case d < time.Minute:
		return Age(d)
	case d < time.Hour:
		return Age(d) + remainder(d%time.Minute/time.Second, "s")
	case d < day:
		return Age(d) + remainder(d%time.Hour/time.Minute, "m")
	}
	return Age(d) + remainder(d%day/time.Hour, "h")
}

// remainder formats the smaller unit of a duration. n is a count of that unit.
func remainder(n time.Duration, unit string) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(int(n)) + unit
}

// Age formats d in its largest whole unit, so that the text seldom changes on screen.
func Age(d time.Duration) string {
	switch {
	case d < time.Minute:
		return strconv.Itoa(int(max(d, 0)/time.Second)) + "s"
	case d < time.Hour:
		return strconv.Itoa(int(d/time.Minute)) + "m"
	case d < day:
		return strconv.Itoa(int(d/time.Hour)) + "h"
	}
	return strconv.Itoa(int(d/day)) + "d"
}

// Seconds formats a number of seconds like Duration. It also handles values that are below a millisecond, or too large
// for a time.Duration.
func Seconds(s float64) string {
	switch {
	case s > 0 && s < 1e-5:
		return "<0.01ms"
	case s > 0 && s < 0.01:
		return Number(s*1000) + "ms"
	}
	return Duration(time.Duration(min(s, 9e9) * float64(time.Second)).Round(time.Millisecond))
}
