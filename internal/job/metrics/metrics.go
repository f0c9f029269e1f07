// Package metrics reads the numbers that the tasks of a sweep report, and ranks the tasks by them.
package metrics

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
)

// MaxSize is the size limit for a file of metrics, in bytes.
const MaxSize = 1 << 20

// maxValues bounds the numbers that are taken from one file.
const maxValues = 200

// Value is one named number.
type Value struct {
	Name   string
	Number float64
}

// Values are the numbers of one task, in the order of its file.
type Values []Value

// Get returns the number with this name.
func (v Values) Get(name string) (float64, bool) {
	if i := slices.IndexFunc(v, func(value Value) bool { return value.Name == name }); i >= 0 {
		return v[i].Number, true
	}
	return 0, false
}

// nonFinite matches a string, or one of the words that Python writes for a number that JSON cannot express.
var nonFinite = text.NewPattern(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

var errNotAnObject = errors.New(`it is not a JSON object, such as {"loss": 0.3}`)

// Parse returns the numbers among the members of a JSON object, and ignores its other members.
func Parse(data []byte) (Values, error) {
	data, err := text.Decode(data)
	if err != nil {
		return nil, err
	}
	data = nonFinite().ReplaceAllFunc(data, func(word []byte) []byte {
		if word[0] == '"' {
			return word
		}
		return slices.Concat([]byte(`"`), word, []byte(`"`))
	})
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, _ := decoder.Token(); opening != json.Delim('{') || !json.Valid(data) {
		return nil, errNotAnObject
	}
	values := Values{}
	for decoder.More() && len(values) < maxValues {
		key, _ := decoder.Token() // the data is valid
		name, _ := key.(string)
		var member json.RawMessage
		_ = decoder.Decode(&member)
		if number, err := strconv.ParseFloat(strings.Trim(string(member), `"`), 64); err == nil {
			values = append(values, Value{name, number})
		}
	}
	return values, nil
}

// Format writes a number with up to six digits, or in full if it is a whole number.
func Format(number float64) string {
	if number == math.Trunc(number) && math.Abs(number) < 1e15 {
		return strconv.FormatFloat(number, 'f', 0, 64)
	}
	return strconv.FormatFloat(number, 'g', 6, 64)
}

// Order is a way to sort tasks.
type Order struct {
	// Name is that of a metric or a parameter. The zero Order keeps the tasks in order of their numbers.
	Name       string
	Descending bool
}

// ParseOrder reads "loss", or "-accuracy" for the highest first.
func ParseOrder(s string) Order {
	name, descending := strings.CutPrefix(s, "-")
	return Order{name, descending}
}

var lowerIsBetter = text.NewPattern(
	`(?i)loss|err|perplexity|ppl|time|seconds|latency|cost|(^|[^a-z])(r?mse|mae|nll|[cw]er|fid|bpb)($|[^a-z])`)

// BestFirst guesses from a metric's name which end of it is the better one.
func BestFirst(name string) Order { return Order{name, !lowerIsBetter().MatchString(name)} }

// compare orders two numbers. NaN, which also stands for a missing number, comes last either way.
func (o Order) compare(a, b float64) int {
	if o.Descending || math.IsNaN(a) || math.IsNaN(b) {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}
