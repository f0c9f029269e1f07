package slurmcli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"hecate/internal/render/text"
)

// field is a column that squeue or sinfo can print for a T.
type field[T any] struct {
	// letter names it in --format, unless it is zero. names are those for --Format.
	letter       byte
	names, title string
	value        func(T) string
}

// constant returns the value of a field that is the same for everything in hecate.
func constant[T any](value string) func(T) string { return func(T) string { return value } }

// column is a field in a format. A width of zero neither pads nor cuts.
type column[T any] struct {
	field[T]
	width  int
	right  bool
	suffix string
}

// layout is a parsed format.
type layout[T any] struct {
	prefix  string
	columns []column[T]
}

var (
	shortColumn = text.NewPattern(`%(\.?)(#|\d{0,4})(.|$)`)
	longColumn  = text.NewPattern(`^([^:]*)(?::(\.?)(\d{0,4})(.*))?$`)
)

// fitWidth is the width of a column that is as wide as its widest value.
const fitWidth = -1

// parseFormat reads a --format, such as "%.18i %j". It returns the first letter that it does not know as bad.
func parseFormat[T any](format string, fields []field[T]) (l layout[T], bad string) {
	if format == "%all" {
		format = ""
		for _, f := range fields {
			if f.letter != 0 {
				format += "|%" + string(f.letter)
			}
		}
		format = format[1:]
	}
	literal := &l.prefix
	for {
		at := shortColumn().FindStringSubmatchIndex(format)
		if at == nil {
			*literal += format
			return l, ""
		}
		*literal += format[:at[0]]
		dot, digits, letter := format[at[2]:at[3]], format[at[4]:at[5]], format[at[6]:at[7]]
		format = format[at[1]:]
		i := slices.IndexFunc(fields, func(f field[T]) bool { return string(f.letter) == letter })
		if letter == "%" {
			*literal += "%"
			continue
		} else if i < 0 {
			return l, "%" + letter
		}
		width, _ := strconv.Atoi(digits)
		if digits == "#" {
			width = fitWidth
		}
		l.columns = append(l.columns, column[T]{field: fields[i], width: width, right: dot != ""})
		literal = &l.columns[len(l.columns)-1].suffix
	}
}

// parseLongFormat reads a --Format, such as "jobid:.10,name". It returns the first name that it does not know as bad.
func parseLongFormat[T any](format string, fields []field[T]) (l layout[T], bad string) {
	for item := range strings.SplitSeq(format, ",") {
		m := longColumn().FindStringSubmatch(item)
		i := slices.IndexFunc(fields, func(f field[T]) bool {
			return m != nil && slices.Contains(strings.Fields(f.names), strings.ToLower(m[1]))
		})
		if i < 0 {
			return l, cmp.Or(item, ",")
		}
		width := 20
		if strings.Contains(item, ":") {
			width, _ = strconv.Atoi(m[3])
		}
		l.columns = append(l.columns, column[T]{field: fields[i], width: width, right: m[2] != "", suffix: m[4]})
	}
	return l, ""
}

// chooseLayout returns the layout that a command's flags or variables ask for, or else the usual one.
func chooseLayout[T any](c *command, f flags, usual string, fields []field[T]) (layout[T], string) {
	variable := strings.ToUpper(c.name) + "_FORMAT"
	switch {
	case f.has("format"):
		return parseFormat(f.last("format"), fields)
	case f.has("Format") || os.Getenv(variable+"2") != "":
		return parseLongFormat(cmp.Or(f.last("Format"), os.Getenv(variable+"2")), fields)
	}
	return parseFormat(cmp.Or(os.Getenv(variable), usual), fields)
}

// print writes a line for each item, under the titles if header is set.
func (l layout[T]) print(c *command, items []T, header bool) {
	rows := make([][]string, len(items)+1)
	for i := range l.columns {
		col, widest := &l.columns[i], len(l.columns[i].title)
		rows[0] = append(rows[0], col.title)
		for j, item := range items {
			rows[j+1] = append(rows[j+1], text.Clean(col.value(item)))
			widest = max(widest, len(rows[j+1][i]))
		}
		if col.width == fitWidth {
			col.width = widest
		}
	}
	if !header {
		rows = rows[1:]
	}
	for _, row := range rows {
		line := l.prefix
		for i, col := range l.columns {
			value := row[i]
			// Slurm lets a duration run over its width.
			if col.width > 0 && (value == col.title || !strings.ContainsRune("lLM", rune(col.letter)) || value == "UNLIMITED") {
				value = fmt.Sprintf("%.*s", col.width, value)
			}
			line += pad(value, col.width, col.right) + col.suffix
		}
		c.println(line)
	}
}

func pad(value string, width int, right bool) string {
	if right {
		return fmt.Sprintf("%*s", width, value)
	}
	return fmt.Sprintf("%-*s", width, value)
}

// sortBy orders items by a --sort such as "t,-i". It returns the first key that it does not know as bad.
func sortBy[T any](items []T, keys string, fields []field[T]) (bad string) {
	for _, key := range slices.Backward(splitList(keys)) {
		name := strings.TrimLeft(key, "+-#")
		i := slices.IndexFunc(fields, func(f field[T]) bool {
			return string(f.letter) == name || slices.Contains(strings.Fields(f.names), strings.ToLower(name))
		})
		if i < 0 {
			return key
		}
		slices.SortStableFunc(items, func(a, b T) int {
			if key[0] == '-' {
				a, b = b, a
			}
			return compareNaturally(fields[i].value(a), fields[i].value(b))
		})
	}
	return ""
}

// compareNaturally orders values that begin with digits, such as ids and times, by length first.
func compareNaturally(a, b string) int {
	if a != "" && b != "" && unicode.IsDigit(rune(a[0])) && unicode.IsDigit(rune(b[0])) {
		jobA, taskA, _ := strings.Cut(a, "_")
		jobB, taskB, _ := strings.Cut(b, "_")
		return cmp.Or(len(jobA)-len(jobB), strings.Compare(jobA, jobB), len(taskA)-len(taskB), strings.Compare(taskA, taskB))
	}
	return strings.Compare(a, b)
}
