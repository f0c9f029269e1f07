package text

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// MaxExpansion bounds the names that one pattern may stand for.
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
			parts, start = append(parts, s[start:i]), i+1
		}
	}
	return append(parts, s[start:])
}

func expand(prefix, rest string, names *[]string) error {
	head, tail, open := strings.Cut(rest, "[")
	body, tail, closed := strings.Cut(tail, "]")
	switch {
	case !open && len(*names) >= MaxExpansion:
		return fmt.Errorf("it stands for more than %d names", MaxExpansion)
	case !open:
		*names = append(*names, prefix+head)
		return nil
	case !closed:
		return fmt.Errorf("the [ after %q is not closed", head)
	case strings.Contains(body, ":"):
		return expand(prefix+head+"["+body+"]", tail, names)
	}
	for span := range strings.SplitSeq(body, ",") {
		first, last, width, err := parseSpan(span)
		if err != nil {
			return err
		}
		for n := first; n <= last; n++ {
			if err := expand(fmt.Sprintf("%s%s%0*d", prefix, head, width, n), tail, names); err != nil {
				return err
			}
		}
	}
	return nil
}

func parseSpan(span string) (first, last uint64, width int, err error) {
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	first, fromErr := strconv.ParseUint(from, 10, 32)
	last, toErr := strconv.ParseUint(to, 10, 32)
	if fromErr != nil || toErr != nil || last < first {
		return 0, 0, 0, fmt.Errorf("%q is not a number or a rising range such as 01-40", span)
	}
	return first, last, len(from), nil
}

var numbered = NewPattern(`^(.*?)(\d{1,9})$`)

// Ranges is the inverse of Expand: it gives "gpu,n[01-03,07]".
func Ranges(names []string) string {
	var prefixes []string
	numbers := map[string][]string{}
	for _, name := range slices.Sorted(slices.Values(names)) {
		prefix, number := name+",", ""
		if match := numbered().FindStringSubmatch(name); match != nil {
			prefix, number = match[1], match[2]
		}
		if numbers[prefix] = append(numbers[prefix], number); len(numbers[prefix]) == 1 {
			prefixes = append(prefixes, prefix)
		}
	}
	for i, prefix := range prefixes {
		if all := numbers[prefix]; len(all) == 1 || all[0] == "" {
			prefixes[i] = strings.TrimSuffix(prefix, ",") + all[0]
		} else {
			prefixes[i] = prefix + "[" + spans(all) + "]"
		}
	}
	return strings.Join(prefixes, ",")
}

func spans(numbers []string) string {
	slices.SortStableFunc(numbers, func(a, b string) int { return len(a) - len(b) })
	var parts []string
	for len(numbers) > 0 {
		first, _ := strconv.Atoi(numbers[0])
		n := 1
		for n < len(numbers) && numbers[n] == fmt.Sprintf("%0*d", len(numbers[0]), first+n) {
			n++
		}
		parts, numbers = append(parts, strings.Join(slices.Compact([]string{numbers[0], numbers[n-1]}), "-")), numbers[n:]
	}
	return strings.Join(parts, ",")
}
