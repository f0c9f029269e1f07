// Package array handles the tasks of a job array: sets of task numbers, stored as spans so that a million
// take no room, and the lists of lines that --each turns into tasks.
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
)

// MaxTasks is both the highest index and the most tasks that an array may have.
const MaxTasks = 10_000_000

// Set is a rising list of numbers. Its methods never write to it.
type Set []span

// span is count numbers from first, step apart.
type span struct{ first, count, step int64 }

func (s span) last() int64 { return s.first + (s.count-1)*s.step }

// Range returns first to last.
func Range(first, last int64) Set { return Set{{first, last - first + 1, 1}} }

// Parse reads Slurm's grammar, as in "0,5,10-100:10%4". limit is how many may run at once, or zero.
func Parse(spec string) (set Set, limit int, err error) {
	list, throttle, limited := strings.Cut(strings.TrimSpace(spec), "%")
	if n, err := strconv.ParseUint(throttle, 10, 31); err == nil {
		limit = int(n)
	} else if limited {
		return nil, 0, fmt.Errorf("%q is not a number of tasks to run at once", throttle)
	}
	for part := range strings.SplitSeq(strings.TrimSuffix(strings.Trim(list, "[]"), ","), ",") {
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

func parseSpan(part string) (span, error) {
	bounds, stride, stepped := strings.Cut(part, ":")
	from, to, ranged := strings.Cut(bounds, "-")
	if !ranged {
		to = from
	}
	if !stepped {
		stride = "1"
	}
	first, firstErr := strconv.ParseUint(from, 10, 62)
	last, lastErr := strconv.ParseUint(to, 10, 62)
	step, stepErr := strconv.ParseUint(stride, 10, 31)
	switch {
	case errors.Join(firstErr, lastErr, stepErr) != nil || last < first || step == 0:
		return span{}, fmt.Errorf("%q is not an index or a rising range such as 1-100 or 0-90:10", part)
	case last > MaxTasks:
		return span{}, fmt.Errorf("%d is over the limit of %d", last, MaxTasks)
	}
	return span{int64(first), int64((last-first)/step + 1), int64(step)}, nil
}

// Len returns how many numbers there are.
func (s Set) Len() (n int64) {
	for _, part := range s {
		n += part.count
	}
	return n
}

// Min returns the first number of a set that is not empty.
func (s Set) Min() int64 { return s[0].first }

// Max returns the last.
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

// find returns the first span that ends at or after n.
func (s Set) find(n int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].last() >= n })
}

// Has reports whether n is in the set.
func (s Set) Has(n int64) bool {
	i := s.find(n)
	return i < len(s) && n >= s[i].first && (n-s[i].first)%s[i].step == 0
}

// cut returns the parts of span i below and above n.
func (s Set) cut(i int, n int64) (below, above span) {
	part := s[i]
	before, through := max(0, (n-part.first+part.step-1)/part.step), int64(0)
	if n >= part.first {
		through = (n-part.first)/part.step + 1
	}
	return span{part.first, before, part.step}, span{part.first + through*part.step, part.count - through, part.step}
}

// Without returns the set less n.
func (s Set) Without(n int64) Set {
	if !s.Has(n) {
		return s
	}
	i := s.find(n)
	below, above := s.cut(i, n)
	return slices.Clone(s[:i]).extend(below).extend(above).join(s[i+1:])
}

// With returns the set and n.
func (s Set) With(n int64) Set {
	i := s.find(n)
	if i == len(s) {
		return slices.Clone(s).extend(span{n, 1, 1})
	}
	below, above := s.cut(i, n)
	return slices.Clone(s[:i]).extend(below).extend(span{n, 1, 1}).extend(above).join(s[i+1:])
}

// extend adds higher numbers to a set that nobody else holds, in its last span if they continue that.
func (s Set) extend(more span) Set {
	if more.count <= 0 {
		return s
	}
	if n := len(s); n > 0 {
		last := &s[n-1]
		if step := more.first - last.last(); (last.count == 1 || last.step == step) && (more.count == 1 || more.step == step) {
			last.count, last.step = last.count+more.count, step
			return s
		}
	}
	return append(s, more)
}

func (s Set) join(higher Set) Set {
	if len(higher) == 0 {
		return s
	}
	return append(s.extend(higher[0]), higher[1:]...)
}

// Union returns the numbers of both sets.
func (s Set) Union(other Set) (union Set) {
	if len(s) == 0 || len(other) == 0 || s.Max() < other.Min() {
		return slices.Clone(s).join(other)
	}
	for n := min(s.Min(), other.Min()); n <= max(s.Max(), other.Max()); n++ {
		if s.Has(n) || other.Has(n) {
			union = union.extend(span{n, 1, 1})
		}
	}
	return union
}

// Split divides the set into the numbers that pass a test and those that do not.
func (s Set) Split(test func(int64) bool) (passed, failed Set) {
	for n := range s.All() {
		if test(n) {
			passed = passed.extend(span{n, 1, 1})
		} else {
			failed = failed.extend(span{n, 1, 1})
		}
	}
	return passed, failed
}

// MarshalBinary writes each span as three varints.
func (s Set) MarshalBinary() (data []byte, _ error) {
	for _, part := range s {
		data = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(data, part.first), part.count), part.step)
	}
	return data, nil
}

// UnmarshalBinary is the inverse of MarshalBinary.
func (s *Set) UnmarshalBinary(data []byte) error {
	for *s = nil; len(data) > 0; {
		var fields [3]int64
		for i := range fields {
			value, n := binary.Varint(data)
			if n <= 0 || i > 0 && value < 1 {
				return errors.New("a set of tasks is damaged")
			}
			fields[i], data = value, data[n:]
		}
		*s = append(*s, span{fields[0], fields[1], fields[2]})
	}
	return nil
}
