package units

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseRate parses a positive rate, such as "100", "100/s", "30/min" or "2/h", and returns it per second.
func ParseRate(s string) (float64, error) {
	number, unit, hasUnit := strings.Cut(strings.TrimSpace(s), "/")
	rate, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	period := time.Second
	if err == nil && hasUnit {
		period, err = ParseDuration("1" + unit)
	}
	if err != nil {
		return 0, fmt.Errorf("%q is not a rate; give a number a second, or one such as 30/min", s)
	}
	if !(rate > 0 && rate <= 1e12) { // also true for NaN
		return 0, fmt.Errorf("%q is out of range; a rate is above zero and at most 1e12", s)
	}
	return rate / period.Seconds(), nil
}

// Rate formats a rate in a suitable unit: "12/s", "0.5/s", "4.5/min", "2/h".
func Rate(perSecond float64) string {
	switch {
	case perSecond >= 0.1 || perSecond <= 0:
		return Number(max(0, perSecond)) + "/s"
	case perSecond*60 >= 1:
		return Number(perSecond*60) + "/min"
	}
	return Number(perSecond*3600) + "/h"
}

// ParseShare parses a fraction strictly between 0 and 1, such as "0.6" or "60%".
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
