package units

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseRate reads a positive number of things a second: "100", "100/s", "30/min" or "2/h".
func ParseRate(s string) (float64, error) {
	number, unit, hasUnit := strings.Cut(strings.TrimSpace(s), "/")
	rate, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	period := time.Second
	if err == nil && hasUnit {
		period, err = ParseDuration("1" + unit)
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a rate; give a number a second, or one such as 30/min", s)
	} else if !(rate > 0 && rate <= 1e12) {
		return 0, fmt.Errorf("%q is out of range; a rate is above zero and at most 1e12", s)
	}
	return rate / period.Seconds(), nil
}

// Rate gives a number a second in a unit that suits it: "12/s", "0.5/s", "4.5/min", "2/h".
func Rate(perSecond float64) string {
	switch {
	case perSecond >= 0.1 || perSecond <= 0:
		return Number(max(0, perSecond)) + "/s"
	case perSecond*60 >= 1:
		return Number(perSecond*60) + "/min"
	}
	return Number(perSecond*3600) + "/h"
}

// ParseShare reads a fraction between 0 and 1, as "0.6" or "60%".
func ParseShare(s string) (float64, error) {
	number, isPercent := strings.CutSuffix(strings.TrimSpace(s), "%")
	share, err := strconv.ParseFloat(number, 64)
	if isPercent {
		share /= 100
	}
	if err != nil || !(share > 0 && share < 1) {
		return 0, fmt.Errorf("%q is not a share above 0 and below 1, such as 0.6 or 60%%", s)
	}
	return share, nil
}

// Seconds is Duration for a number of seconds, which may be less than a millisecond or more than a lifetime.
func Seconds(s float64) string {
	if s < 1e-5 && s > 0 {
		return "<0.01ms"
	} else if s < 0.01 && s > 0 {
		return Number(s*1000) + "ms"
	}
	return Duration(time.Duration(min(s, 9e9) * float64(time.Second)).Round(time.Millisecond))
}
