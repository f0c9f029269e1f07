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

// exposition holds the text of each metric family, by name without the "hecate_" prefix. Its methods take labels as
// alternating names and values.
type exposition map[string]*strings.Builder

// family returns the text of a family, which it starts with the HELP and TYPE lines on first use.
func (e exposition) family(kind, name, help string) *strings.Builder {
	if e[name] == nil {
		e[name] = &strings.Builder{}
		fmt.Fprintf(e[name], "# HELP hecate_%s %s\n# TYPE hecate_%[1]s %[3]s\n", name, help, kind)
	}
	return e[name]
}

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func writeSample(to io.Writer, name string, value float64, labels ...string) {
	var pairs []string
	for pair := range slices.Chunk(labels, 2) {
		pairs = append(pairs, pair[0]+`="`+labelEscaper.Replace(text.Clean(pair[1]))+`"`)
	}
	fmt.Fprintf(to, "hecate_%s{%s} %s\n", name, strings.Join(pairs, ","), formatValue(value))
}

func formatValue(value float64) string { return strconv.FormatFloat(value, 'g', -1, 64) }

// gauge adds a sample, unless value is nil.
func (e exposition) gauge(name, help string, value *float64, labels ...string) {
	if value != nil {
		writeSample(e.family("gauge", name, help), name, *value, labels...)
	}
}

func (e exposition) counter(name, help string, value int64, labels ...string) {
	writeSample(e.family("counter", name, help), name, float64(value), labels...)
}

func (e exposition) histogram(name, help string, h *capacity.Histogram, labels ...string) {
	to := e.family("histogram", name, help)
	for i, count := range h.AtMost(bucketBounds) {
		writeSample(to, name+"_bucket", float64(count), append(slices.Clip(labels), "le", formatValue(bucketBounds[i]))...)
	}
	writeSample(to, name+"_bucket", float64(h.Count), append(slices.Clip(labels), "le", "+Inf")...)
	writeSample(to, name+"_sum", h.Sum, labels...)
	writeSample(to, name+"_count", float64(h.Count), labels...)
}

func (e exposition) writeTo(to io.Writer) error {
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if _, err := io.WriteString(to, e[name].String()); err != nil {
			return err
		}
	}
	return nil
}
