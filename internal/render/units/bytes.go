// Package units parses and formats sizes, durations, rates and shares in the notation that users type.
package units

import (
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

// Sizes are binary, as in Slurm and on memory modules: 1 GB is 2^30 bytes.
const (
	KB int64 = 1 << (10 * (iota + 1))
	MB
	GB
	TB
)

var sizePattern = text.NewPattern(`^(\d+\.?\d*|\.\d+) *([kmgt])(?:i?b?)$`)

// ParseBytes parses "512M", "1.5G" or "4 GiB". A bare number is ambiguous and is refused.
func ParseBytes(s string) (int64, error) {
	match := sizePattern().FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if match == nil {
		return 0, fmt.Errorf("%q is not a size; give a unit, as in 512M or 4G", s)
	}
	number, err := strconv.ParseFloat(match[1], 64)
	size := number * float64(KB<<(10*strings.Index("kmgt", match[2])))
	if err != nil || size < 1 || size > float64(1024*TB) {
		return 0, fmt.Errorf("%q is out of range; a size is above zero and at most 1024T", s)
	}
	return int64(size), nil
}

// Bytes formats a size, such as "512 MB" or "1.5 GB".
func Bytes(n int64) string {
	switch {
	case n >= TB:
		return Number(float64(n)/float64(TB)) + " TB"
	case n >= GB:
		return Number(Gigabytes(n)) + " GB"
	case n >= MB:
		return Number(float64(n)/float64(MB)) + " MB"
	case n >= KB:
		return Number(float64(n)/float64(KB)) + " KB"
	}
	return strconv.FormatInt(n, 10) + " B"
}

// Gigabytes converts bytes to GB.
func Gigabytes(n int64) float64 { return float64(n) / float64(GB) }

// Number formats x with two or three significant digits and no trailing zeros: "812", "23.5", "8", "0.04".
func Number(x float64) string {
	decimals := 1
	switch {
	case x >= 100:
		return strconv.FormatFloat(x, 'f', 0, 64)
	case x < 0.1:
		decimals = 3
	case x < 1:
		decimals = 2
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(x, 'f', decimals, 64), "0"), ".")
}

// Percent formats a fraction as a percentage: 0.34 becomes "34%".
func Percent(fraction float64) string {
	return strconv.FormatFloat(100*fraction, 'f', 0, 64) + "%"
}

// Money formats an amount in the table's own currency. One that would read as nothing gets more digits.
func Money(amount float64) string {
	if amount > 0 && amount < 0.005 {
		return strconv.FormatFloat(amount, 'f', 4, 64)
	}
	return strconv.FormatFloat(amount, 'f', 2, 64)
}
