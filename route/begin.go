package route

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/units"
)

// Begin is the earliest start of a job, as it was written: a time of day, a date, or a delay.
type Begin string

var (
	dateLayouts = []string{
		time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
	}
	clockLayouts = []string{"15:04", time.TimeOnly, "3:04PM", "3:04 PM", "3PM", "3 PM"}
	// namedHours are Slurm's.
	namedHours = map[string]string{
		"MIDNIGHT": "0:00", "TOMORROW": "0:00", "NOON": "12:00", "FIKA": "15:00", "TEATIME": "16:00",
	}
)

// ParseBegin validates a value of --begin.
func ParseBegin(s string) (Begin, error) {
	b := Begin(strings.TrimSpace(s))
	if b.From(time.Unix(0, 0)).IsZero() {
		return "", fmt.Errorf("%q is not a time; write it as 22:00, 2030-01-31T22:00 or now+2h", s)
	}
	return b, nil
}

// From returns the time that b means when it is said at now, in now's time zone. A time of day is its next
// occurrence. The result is zero if b is empty or invalid.
func (b Begin) From(now time.Time) time.Time {
	s := strings.ToUpper(string(b))
	if s == "" {
		return time.Time{}
	}
	if hour, ok := namedHours[s]; ok {
		s = hour
	}
	for _, layout := range dateLayouts {
		if at, err := time.ParseInLocation(layout, s, now.Location()); err == nil {
			return at
		}
	}
	for _, layout := range clockLayouts {
		if clock, err := time.Parse(layout, s); err == nil {
			return nextOccurrence(clock, now)
		}
	}
	if s == "NOW" {
		return now
	}
	delay, fromNow := strings.CutPrefix(s, "NOW+")
	if _, err := strconv.Atoi(delay); err == nil && fromNow { // seconds, as in Slurm
		delay += "s"
	}
	if d, err := units.ParseDuration(delay); err == nil {
		return now.Add(d)
	}
	return time.Time{}
}

func nextOccurrence(clock, now time.Time) time.Time {
	at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location())
	if at.Before(now.Truncate(time.Minute)) { // 22:00 typed at 22:00:20 means now
		return at.AddDate(0, 0, 1)
	}
	return at
}

// FixBegin returns the settings with each --begin turned into the instant that it means at now. The queue may be in
// another time zone, and reads the setting again later.
func FixBegin(settings []Setting, now time.Time) (fixed []Setting) {
	for _, s := range settings {
		if s.Key == "begin" {
			if at := Begin(strings.TrimSpace(s.Value)).From(now); !at.IsZero() {
				s.Value = at.Add(time.Second - 1).Format(time.RFC3339) // rounded up
			}
		}
		fixed = append(fixed, s)
	}
	return fixed
}
