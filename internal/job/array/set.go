// Package array handles the tasks of a job array: sets of task numbers, and the lists of lines that --each turns
// into tasks.
package array

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sort"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

// MaxTasks is both the highest index and the most tasks that an array may have.
const MaxTasks = 10_000_000

// Set is a sorted set of task numbers. It is stored as spans, so that a million tasks take almost no memory.
// Its exported methods return a new set and leave the receiver unchanged, except for UnmarshalBinary.
type Set []span

// span is an arithmetic sequence: count numbers that start at first and are step apart.
type span struct{ first, count, step int64 }

func (s span) last() int64 { return s.first + (s.count-1)*s.step }

// single returns the span that holds only n.
func single(n int64) span { return span{first: n, count: 1, step: 1} }

// Range returns the set of the numbers from first to last, inclusive.
func Range(first, last int64) Set { return Set{{first, last - first + 1, 1}} }

// Parse parses Slurm's --array syntax, as in "0,5,10-100:10%4". limit is the number after the %: how many tasks may
// run at once. It is zero if there is no limit.
func Parse(spec string) (set Set, limit int, err error) {
	list, throttle, limited := strings.Cut(strings.TrimSpace(spec), "%")
	if limited {
		n, err := strconv.ParseUint(throttle, 10, 31)
		if err != nil {
			return nil, 0, fmt.Errorf("%q is not a number of tasks to run at once", throttle)
		}
		limit = int(n)
	}
	list = strings.TrimSuffix(strings.Trim(list, "[]"), ",")
	for part := range strings.SplitSeq(list, ",") {
		s, err := parseSpan(part)
		if err != nil {
			return nil, 0, err
		}
		set = set.Union(Set{s})
	}
	if set.Len() > MaxTasks {
		return nil, 0, fmt.Errorf("it has %d tasks; the limit is %d", set.Len(), MaxTasks)
	}
	return set, limit, nil
}

// parseSpan parses "7", "1-100" or "0-90:10".
func parseSpan(part string) (span, error) {
	boundsText, stepText, hasStep := strings.Cut(part, ":")
	if !hasStep {
		stepText = "1"
	}
	bounds, ok := text.ParseSpan(boundsText, 62)
	step, err := strconv.ParseUint(stepText, 10, 31)
	if !ok || err != nil || step == 0 {
		return span{}, fmt.Errorf("%q is not an index or a rising range such as 1-100 or 0-90:10", part)
	}
	if bounds.Last > MaxTasks {
		return span{}, fmt.Errorf("%d is over the limit of %d", bounds.Last, MaxTasks)
	}
	count := (bounds.Last-bounds.First)/step + 1
	return span{first: int64(bounds.First), count: int64(count), step: int64(step)}, nil
}

// Len returns the size of the set.
func (s Set) Len() (n int64) {
	for _, part := range s {
		n += part.count
	}
	return n
}

// Min returns the lowest number. The set must not be empty.
func (s Set) Min() int64 { return s[0].first }

// Max returns the highest number. The set must not be empty.
func (s Set) Max() int64 { return s[len(s)-1].last() }

// Step returns the distance between the numbers if it is constant, and otherwise 1.
func (s Set) Step() int64 {
	if len(s) != 1 {
		return 1
	}
	return s[0].step
}

// All yields the numbers in order.
func (s Set) All() iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for _, part := range s {
			for i := range part.count {
				if !yield(part.first + i*part.step) {
					return
				}
			}
		}
	}
}

// find returns the index of the first span that ends at or after n, or len(s) if there is none.
func (s Set) find(n int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].last() >= n })
}

// Has reports whether n is in the set.
func (s Set) Has(n int64) bool {
	i := s.find(n)
	return i < len(s) && n >= s[i].first && (n-s[i].first)%s[i].step == 0
}

// cut returns the parts of span i that are below and above n. Either may be empty.
func (s Set) cut(i int, n int64) (below, above span) {
	part := s[i]
	less := max(0, (n-part.first+part.step-1)/part.step)
	var lessOrEqual int64
	if n >= part.first {
		lessOrEqual = (n-part.first)/part.step + 1
	}
	below = span{first: part.first, count: less, step: part.step}
	above = span{first: part.first + lessOrEqual*part.step, count: part.count - lessOrEqual, step: part.step}
	return below, above
}

// Without returns the set with n removed.
func (s Set) Without(n int64) Set {
	if !s.Has(n) {
		return s
	}
	i := s.find(n)
	below, above := s.cut(i, n)
	return slices.Clone(s[:i]).extend(below).extend(above).join(s[i+1:])
}

// With returns the set with n added.
func (s Set) With(n int64) Set {
	i := s.find(n)
	if i == len(s) {
		return slices.Clone(s).extend(single(n))
	}
	below, above := s.cut(i, n)
	return slices.Clone(s[:i]).extend(below).extend(single(n)).extend(above).join(s[i+1:])
}

// extend appends a span of higher numbers, and merges it into the last span if it continues the same sequence.
// It modifies s, so s must not be shared.
func (s Set) extend(more span) Set {
	if more.count <= 0 {
		return s
	}
	if n := len(s); n > 0 {
		last := &s[n-1]
		gap := more.first - last.last()
		if (last.count == 1 || last.step == gap) && (more.count == 1 || more.step == gap) {
			last.count += more.count
			last.step = gap
			return s
		}
	}
	return append(s, more)
}

// join appends a set of higher numbers. Like extend, it modifies s.
func (s Set) join(higher Set) Set {
	if len(higher) == 0 {
		return s
	}
	return append(s.extend(higher[0]), higher[1:]...)
}

// Union returns the numbers that are in either set.
func (s Set) Union(other Set) (union Set) {
	if len(s) == 0 || len(other) == 0 || s.Max() < other.Min() {
		return slices.Clone(s).join(other)
	}
	for n := min(s.Min(), other.Min()); n <= max(s.Max(), other.Max()); n++ {
		if s.Has(n) || other.Has(n) {
			union = union.extend(single(n))
		}
	}
	return union
}

// Split divides the set into the numbers that pass a test and those that do not.
func (s Set) Split(test func(int64) bool) (passed, failed Set) {
	for n := range s.All() {
		if test(n) {
			passed = passed.extend(single(n))
		} else {
			failed = failed.extend(single(n))
		}
	}
	return passed, failed
}

// MarshalBinary writes each span as three varints.
func (s Set) MarshalBinary() (data []byte, _ error) {
	for _, part := range s {
		data = binary.AppendVarint(data, part.first)
		data = binary.AppendVarint(data, part.count)
		data = binary.AppendVarint(data, part.step)
	}
	return data, nil
}

// UnmarshalBinary is the inverse of MarshalBinary.
func (s *Set) UnmarshalBinary(data []byte) error {
	*s = nil
	for len(data) > 0 {
		var fields [3]int64
		for i := range fields {
			value, n := binary.Varint(data)
			if n <= 0 || i > 0 && value < 1 {
				return errors.New("a set of tasks is damaged")
			}
			fields[i] = value
			data = data[n:]
		}
		*s = append(*s, span{fields[0], fields[1], fields[2]})
	}
	return nil
}

// String returns the set in Slurm's syntax, as in "0,5,10-100:10".
func (s Set) String() string {
	var parts []string
	for _, part := range s {
		switch first, last := strconv.FormatInt(part.first, 10), strconv.FormatInt(part.last(), 10); {
		case part.count == 1:
			parts = append(parts, first)
		case part.step == 1:
			parts = append(parts, first+"-"+last)
		case part.count == 2:
			parts = append(parts, first, last)
		default:
			parts = append(parts, first+"-"+last+":"+strconv.FormatInt(part.step, 10))
		}
	}
	return strings.Join(parts, ",")
}
