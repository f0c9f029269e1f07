package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxExpansion is the most names that one pattern may expand to.
const MaxExpansion = 10000

// Expand lists the names in a pattern such as "n[01-03,7],gpu". Leading zeros
// set the width. Brackets that hold a colon are an IPv6 address and are kept.
func Expand(pattern string) ([]string, error) {
	var names []string
	for _, part := range splitOutsideBrackets(pattern) {
		if part = strings.TrimSpace(part); part == "" {
			return nil, fmt.Errorf("%q holds an empty name", pattern)
		}
		if err := expand("", part, &names); err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
	}
	return names, nil
}

func splitOutsideBrackets(s string) []string {
	var parts []string
	start, inside := 0, false
	for i, r := range s {
		switch {
		case r == '[' || r == ']':
			inside = r == '['
		case r == ',' && !inside:
			parts = append(parts, s[start:i])
			start = i + 1
		}
	}
	return append(parts, s[start:])
}

// expand appends to names each expansion of rest, with prefix before it.
func expand(prefix, rest string, names *[]string) error {
	head, tail, open := strings.Cut(rest, "[")
	body, tail, closed := strings.Cut(tail, "]")
	switch {
	case !open && len(*names) >= MaxExpansion:
		return fmt.Errorf("it expands to more than %d names", MaxExpansion)
	case !open:
		*names = append(*names, prefix+head)
		return nil
	case !closed:
		return fmt.Errorf("the [ after %q is not closed", head)
	case strings.Contains(body, ":"):
		return expand(prefix+head+"["+body+"]", tail, names)
	}
	for part := range strings.SplitSeq(body, ",") {
		span, ok := ParseSpan(part, 32)
		if !ok {
			return fmt.Errorf("%q is not a number or a rising range such as 01-40", part)
		}
		for n := span.First; n <= span.Last; n++ {
			if err := expand(fmt.Sprintf("%s%s%0*d", prefix, head, span.Width, n), tail, names); err != nil {
				return err
			}
		}
	}
	return nil
}

// Span is an inclusive range of numbers.
type Span struct {
	First, Last uint64
	// Width is the number of digits that First was written with, including leading zeros.
	Width int
}

// ParseSpan parses one number, such as "7", or a rising range, such as "01-40". Both ends must fit in bitSize bits.
func ParseSpan(s string, bitSize int) (span Span, ok bool) {
	from, to, isRange := strings.Cut(s, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, bitSize)
	last, lastErr := strconv.ParseUint(to, 10, bitSize)
	if firstErr != nil || lastErr != nil || last < first {
		return Span{}, false
	}
	return Span{First: first, Last: last, Width: len(from)}, true
}

var numbered = NewPattern(`^(.*?)(\d{1,9})$`)

// Ranges is the inverse of Expand: it compresses names into a pattern such as "gpu,n[01-03,07]".
func Ranges(names []string) string {
	var prefixes []string
	numbers := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		prefix, number := name+",", "" // the comma keeps "gpu" apart from the prefix of "gpu1"
		if match := numbered().FindStringSubmatch(name); match != nil {
			prefix, number = match[1], match[2]
		}
		if len(numbers[prefix]) == 0 {
			prefixes = append(prefixes, prefix)
		}
		numbers[prefix] = append(numbers[prefix], number)
	}
	for i, prefix := range prefixes {
		if all := numbers[prefix]; len(all) == 1 || all[0] == "" {
			prefixes[i] = strings.TrimSuffix(prefix, ",") + all[0]
		} else {
			prefixes[i] = prefix + "[" + formatSpans(all) + "]"
		}
	}
	return strings.Join(prefixes, ",")
}

// formatSpans joins runs of consecutive numbers, as in "01-03,07". The numbers must be sorted as strings.
func formatSpans(numbers []string) string {
	slices.SortStableFunc(numbers, func(a, b string) int { return len(a) - len(b) })
	var parts []string
	for len(numbers) > 0 {
		first, _ := strconv.Atoi(numbers[0])
		n := 1
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(numbers[0]), first+n) {
			n++
		}
		part := numbers[0]
		if n > 1 {
			part += "-" + numbers[n-1]
		}
		parts = append(parts, part)
		numbers = numbers[n:]
	}
	return strings.Join(parts, ",")
}
