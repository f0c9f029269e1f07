package profile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"hecate/internal/render/text"
)

// header is the part of a profile's JSON that is not a figure.
type header struct {
	NodeID  string             `json:"node_id"`
	TakenAt *time.Time         `json:"taken_at"`
	OS      string             `json:"os"`
	Arch    string             `json:"arch"`
	CPU     string             `json:"cpu_model"`
	Cores   int                `json:"cores"`
	Tags    []string           `json:"tags"`
	GPUName *string            `json:"gpu_name"`
	Caveat  *string            `json:"caveat"`
	Sources map[string]Source  `json:"sources"`
	Spread  map[string]float64 `json:"spread"`
	Notes   map[string]string  `json:"notes"`
}

// MarshalJSON writes each figure as a number, or null, with its source, spread
// and note under the same name in "sources", "spread" and "notes".
func (p Profile) MarshalJSON() ([]byte, error) {
	h := header{
		NodeID: p.NodeID, TakenAt: nilIfZero(p.TakenAt), GPUName: nilIfZero(p.GPUName), Caveat: nilIfZero(p.Caveat),
		OS: p.Host.OS, Arch: p.Host.Arch, CPU: p.Host.CPU, Cores: p.Host.Cores, Tags: text.Strings(p.Host.Tags),
		Sources: map[string]Source{"gpu_name": Absent}, Spread: map[string]float64{}, Notes: map[string]string{},
	}
	if p.GPUName != "" {
		h.Sources["gpu_name"] = Detected
	}
	values := map[string]*float64{}
	for _, f := range p.fields() {
		h.Sources[f.name] = cmp.Or(f.figure.Source, Absent)
		values[f.name] = nil
		if f.figure.Known() {
			values[f.name] = new(rounded(f.figure.Value))
		}
		if f.figure.Source == Measured {
			h.Spread[f.name] = rounded(f.figure.Spread)
		}
		if f.figure.Note != "" {
			h.Notes[f.name] = f.figure.Note
		}
	}
	figures, err := json.Marshal(values)
	if err != nil {
		return nil, err
	}
	rest, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	// Merge the two objects: replace the "}" of the first and the "{" of the second with a comma.
	return slices.Concat(figures[:len(figures)-1], []byte(","), rest[1:]), nil
}

func rounded(x float64) float64 { return math.Round(x*1e4) / 1e4 }

func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// maxFigure is larger than any real figure. It keeps a score finite.
const maxFigure = 1e9

// Parse parses a saved profile. Figures may be missing. An invalid figure is an error that names the field.
// A figure with no source counts as declared.
func Parse(data []byte) (Profile, error) {
	data, err := text.Decode(data)
	if err != nil {
		return Profile{}, err
	}
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return Profile{}, explainJSON(data, err)
	}
	var h header
	if err := json.Unmarshal(data, &h); err != nil {
		return Profile{}, explainJSON(data, err)
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		raw[strings.ToLower(strings.TrimSpace(key))] = raw[key]
	}
	p := h.profile()
	hasFigure := false
	for _, f := range p.fields() {
		hasFigure = hasFigure || raw[f.name] != nil
		*f.figure, err = parseFigure(raw[f.name], h.Sources[f.name])
		if err != nil {
			return Profile{}, fmt.Errorf("%s: %w", f.name, err)
		}
		f.figure.Spread, f.figure.Note = h.Spread[f.name], h.Notes[f.name]
	}
	if !hasFigure && h.NodeID == "" {
		return Profile{}, errors.New("not a profile: it has no node_id and no figure such as cpu_gflops")
	}
	return p, nil
}

func (h header) profile() Profile {
	return Profile{
		NodeID: h.NodeID, TakenAt: *cmp.Or(h.TakenAt, new(time.Time)),
		GPUName: *cmp.Or(h.GPUName, new("")), Caveat: *cmp.Or(h.Caveat, new("")),
		Host: Host{OS: h.OS, Arch: h.Arch, CPU: h.CPU, Cores: h.Cores, Tags: h.Tags},
	}
}

func parseFigure(raw json.RawMessage, stated Source) (Figure, error) {
	source, err := text.OneOf("source", string(cmp.Or(stated, Declared)), Measured, Detected, Declared, Absent)
	if err != nil {
		return Figure{}, err
	}
	var value *float64
	if raw != nil && json.Unmarshal(raw, &value) != nil {
		return Figure{}, fmt.Errorf("%s is not a number", text.Clip(string(raw), 40))
	}
	switch {
	case value != nil && *value < 0:
		return Figure{}, fmt.Errorf("%s is negative", raw)
	case value != nil && *value > maxFigure:
		return Figure{}, fmt.Errorf("%s is too large to be true", raw)
	case value == nil, source == Absent && *value == 0:
		return Figure{Source: Absent}, nil
	case source == Absent: // the user has added a value without updating its source
		source = Declared
	}
	return Figure{Value: *value, Source: source}, nil
}

// explainJSON rewords an error from encoding/json, so that it names the line or the field.
func explainJSON(data []byte, err error) error {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("not a profile: it holds a JSON %s, not an object", wrong.Value)
		}
		return fmt.Errorf("%s: a JSON %s makes no sense here", wrong.Field, wrong.Value)
	}
	syntax, ok := errors.AsType[*json.SyntaxError](err)
	if !ok {
		return err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the file is empty")
	}
	before := data[:syntax.Offset]
	where := fmt.Sprintf("line %d", 1+bytes.Count(bytes.TrimSpace(before), []byte("\n")))
	if end := bytes.LastIndex(before, []byte(`":`)); end > 0 {
		where += ", at " + string(before[bytes.LastIndexByte(before[:end], '"')+1:end])
	}
	atEnd := len(bytes.TrimSpace(data[syntax.Offset:])) == 0
	unclosed := !bytes.HasSuffix(bytes.TrimSpace(data), []byte("}"))
	if strings.Contains(err.Error(), "unexpected end") || atEnd && unclosed {
		return fmt.Errorf("%s: the file is truncated", where)
	}
	return fmt.Errorf("%s: not valid JSON: %w", where, err)
}
