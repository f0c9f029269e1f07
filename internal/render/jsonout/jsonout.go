// Package jsonout defines the JSON that hecate prints. Scripts rely on it, so fields may be added but never renamed or
// removed. An unknown value is null, and a list is never null.
package jsonout

import (
	"time"
)

// Known returns a pointer to value, or nil (null in JSON) for the zero value.
func Known[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

func seconds(d *time.Duration) *float64 {
	if d == nil {
		return nil
	}
	return new(d.Round(time.Microsecond).Seconds())
}

// Map converts each item of a list. The result is never nil, so an empty list is [] in JSON.
func Map[From, To any](all []From, one func(From) To) []To {
	converted := make([]To, len(all))
	for i, item := range all {
		converted[i] = one(item)
	}
	return converted
}
