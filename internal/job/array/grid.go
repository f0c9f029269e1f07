package array

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	// MaxApart is the most tasks of an array in which each task has its own directory, as those of a grid do.
	MaxApart = 10_000
	// MaxGridSize bounds all the values of a grid's tasks together, in bytes.
	MaxGridSize = 4 << 20
	// maxLabel keeps a label within the 255 bytes of a file's name.
	maxLabel = 200
)

var errTooManyTasks = fmt.Errorf("it makes more than %d tasks, which is the limit for a grid", MaxApart)

// Grid is a table of parameters. Task N has row N, counting from 1.
type Grid struct {
	Names []string   `cbor:"Names,omitempty"`
	Rows  [][]string `cbor:"Rows,omitempty"`
	// Twins holds the tasks whose values make the same label as another task's, ignoring letter case.
	Twins Set `cbor:"Twins,omitempty"`
}

// Param is one of a task's values.
type Param struct {
	Name  string `cbor:"Name,omitempty"`
	Value string `cbor:"Value,omitempty"`
}

// Params are a task's values, in the order of the grid's columns.
type Params []Param

// ParseAxis parses "NAME=VALUE,VALUE,...". A value such as 1..3 stands for each whole number in that range.
func ParseAxis(s string) (Grid, error) {
	name, list, _ := strings.Cut(s, "=")
	g := Grid{Names: []string{strings.TrimSpace(name)}}
	if err := checkNames(g.Names); err != nil {
		return Grid{}, err
	}
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item == "" {
			return Grid{}, fmt.Errorf("%s has an empty value", name)
		}
		values, err := expandRange(item)
		if err != nil {
			return Grid{}, err
		}
		if len(g.Rows)+len(values) > MaxApart {
			return Grid{}, errTooManyTasks
		}
		for _, value := range values {
			g.Rows = append(g.Rows, []string{value})
		}
	}
	return g, nil
}

// expandRange returns the numbers of a range, padded with zeros as its start is. Any other item stands for itself.
func expandRange(item string) (values []string, err error) {
	from, to, _ := strings.Cut(item, "..")
	first, firstErr := strconv.ParseInt(from, 10, 48)
	last, lastErr := strconv.ParseInt(to, 10, 48)
	switch {
	case firstErr != nil || lastErr != nil:
		if isNumber(from) && isNumber(to) {
			return nil, fmt.Errorf("%s is not a range of whole numbers; list its values with commas", item)
		}
		return []string{item}, nil
	case last < first:
		return nil, fmt.Errorf("the range %s ends before it starts", item)
	case last-first >= MaxApart:
		return nil, errTooManyTasks
	}
	width := 0
	if strings.HasPrefix(from, "0") {
		width = len(from)
	}
	for n := first; n <= last; n++ {
		values = append(values, fmt.Sprintf("%0*d", width, n))
	}
	return values, nil
}

func isNumber(s string) bool {
	_, err := strconv.ParseFloat(s, 64)
	return err == nil
}

func checkNames(names []string) error {
	for i, name := range names {
		switch {
		case name == "":
			return errors.New("a parameter has no name")
		case len(name) > 64 || strings.ContainsAny(name, "{}=") || strings.ContainsFunc(name, unicode.IsControl):
			return fmt.Errorf("%.70q cannot name a parameter: use up to 64 characters, without {, } or =", name)
		case slices.ContainsFunc(names[:i], func(other string) bool { return strings.EqualFold(name, other) }):
			return fmt.Errorf("the parameter %s is given twice", name)
		}
	}
	return nil
}

// Product returns a grid with each combination of the parts' rows. The first part varies most slowly.
func Product(parts ...Grid) (Grid, error) {
	all := Grid{Rows: [][]string{nil}}
	for _, part := range parts {
		if len(all.Rows)*len(part.Rows) > MaxApart {
			return Grid{}, errTooManyTasks
		}
		if all.size()*len(part.Rows)+part.size()*len(all.Rows) > MaxGridSize {
			return Grid{}, errors.New("its tasks' values are over the limit of 4 MB in all")
		}
		next := Grid{Names: slices.Concat(all.Names, part.Names)}
		for _, left := range all.Rows {
			for _, right := range part.Rows {
				next.Rows = append(next.Rows, slices.Concat(left, right))
			}
		}
		all = next
	}
	all.findTwins()
	return all, checkNames(all.Names)
}

func (g *Grid) size() (bytes int) {
	for _, row := range g.Rows {
		for _, value := range row {
			bytes += len(value) + 1
		}
	}
	return bytes
}

func (g *Grid) findTwins() {
	first := map[string]int64{}
	for task := int64(1); task <= int64(len(g.Rows)); task++ {
		label := strings.ToLower(g.Params(task).label())
		if twin, taken := first[label]; taken {
			g.Twins = g.Twins.With(twin).With(task)
		}
		first[label] = task
	}
}

// Params returns a task's values, or nil if the grid has no such task. g may be nil.
func (g *Grid) Params(task int64) (params Params) {
	if g == nil || task < 1 || task > int64(len(g.Rows)) {
		return nil
	}
	for i, value := range g.Rows[task-1][:min(len(g.Names), len(g.Rows[task-1]))] {
		params = append(params, Param{g.Names[i], value})
	}
	return params
}

// Label returns a name for a task's directory that no other task has: "lr=0.1,seed=1", or without a grid its number.
func (g *Grid) Label(task int64) string {
	number, label := strconv.FormatInt(task, 10), g.Params(task).label()
	switch {
	case label == "":
		return number
	case g.Twins.Has(task):
		return label + "#" + number
	}
	return label
}

// label joins the values. It writes the characters that a file's name should not have as %XX.
func (p Params) label() string {
	var label strings.Builder
	for _, c := range []byte(p.join(",")) {
		if c < ' ' || c == 0x7f || strings.IndexByte("/%#", c) >= 0 {
			fmt.Fprintf(&label, "%%%02X", c)
		} else {
			label.WriteByte(c)
		}
	}
	return strings.ToValidUTF8(label.String()[:min(label.Len(), maxLabel)], "")
}

func (p Params) join(separator string) string {
	words := make([]string, len(p))
	for i, param := range p {
		words[i] = param.Name + "=" + param.Value
	}
	return strings.Join(words, separator)
}

// String returns the values as "lr=0.1 seed=1".
func (p Params) String() string { return p.join(" ") }
