package prometheus

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/capacity"
	"hecate/internal/render/text"
)

// exposition holds the lines of each family, by name. Labels come as a name, then its value.
// Prometheus's own writer would link an HTTP client into the program, and slow the start of
// every command; its parser checks this one in the tests.
type exposition map[string]*strings.Builder

func (e exposition) family(kind, name, help string) *strings.Builder {
	if e[name] == nil {
		e[name] = &strings.Builder{}
		fmt.Fprintf(e[name], "# HELP hecate_%s %s\n# TYPE hecate_%[1]s %[3]s\n", name, help, kind)
	}
	return e[name]
}

func sample(to io.Writer, name string, value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text.Clean(pair[1]))+`"`)
	}
	fmt.Fprintf(to, "hecate_%s{%s} %s\n", name, strings.Join(pairs, ","), format(value))
}

func format(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

// gauge leaves out a value that is unknown.
func (e exposition) gauge(name, help string, value *float64, labels ...string) {
	if value != nil {
		sample(e.family("gauge", name, help), name, *value, labels...)
	}
}

func (e exposition) counter(name, help string, value int64, labels ...string) {
	sample(e.family("counter", name, help), name, float64(value), labels...)
}

func (e exposition) histogram(name, help string, h *capacity.Histogram, labels ...string) {
	to := e.family("histogram", name, help)
	for i, count := range h.AtMost(bounds) {
		sample(to, name+"_bucket", float64(count), append(slices.Clip(labels), "le", format(bounds[i]))...)
	}
	sample(to, name+"_bucket", float64(h.Count), append(slices.Clip(labels), "le", "+Inf")...)
	sample(to, name+"_sum", h.Sum, labels...)
	sample(to, name+"_count", float64(h.Count), labels...)
}

func (e exposition) writeTo(to io.Writer) error {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if _, err := io.WriteString(to, e[name].String()); err != nil {
			return err
		}
	}
	return nil
}
