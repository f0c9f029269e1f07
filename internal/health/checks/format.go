package checks

import (
	"fmt"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// evidence returns one formatted line as a symptom's evidence.
func evidence(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func perSecond(rate float64) string { return units.Number(rate) + "/s" }

func bytesPerSecond(rate float64) string { return units.Bytes(int64(rate)) + "/s" }

func duration(seconds float64) string {
	return units.Duration(time.Duration(seconds * float64(time.Second)))
}

func count(n float64, noun string) string { return text.Count(int(n), noun) }

func timeOfDay(t time.Time) string { return t.Local().Format(time.TimeOnly) }

// percent formats a fraction of 1, with decimals only for small values: "34%", "0.4%".
func percent(fraction float64) string {
	if fraction >= 0.095 {
		return units.Percent(fraction)
	}
	return units.Number(100*fraction) + "%"
}
