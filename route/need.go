package route

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
	"hecate/tiering"
)

// Need is one condition that a node must meet to run a job. It is either a comparison of ram, vram, cores or tier, as
// in "ram>=8", or one of these, which a leading "!" negates: a tag, "local", "battery", "os:linux", "arch:arm64",
// "cmd:go".
type Need struct {
	text    string // the canonical spelling
	subject subject
	negated bool
	name    string  // of the tag, OS, architecture or program
	op      string  // of a comparison
	value   float64 // of a comparison: GB, cores or a tier's rank
}

// subject is the property of a node that a need tests.
type subject string

const (
	tagSubject     subject = "tag"
	localSubject   subject = "local"
	batterySubject subject = "battery"
	osSubject      subject = "os"
	archSubject    subject = "arch"
	cmdSubject     subject = "cmd"
	ramSubject     subject = "ram"
	vramSubject    subject = "vram"
	coresSubject   subject = "cores"
	tierSubject    subject = "tier"
)

var (
	comparison = text.NewPattern(`^([^<>=\s]+)\s*(>=|<=|==|=|>|<)\s*(.*)$`)
	synonyms   = map[string]string{
		"macos": "darwin", "mac": "darwin", "osx": "darwin",
		"x86_64": "amd64", "x64": "amd64", "aarch64": "arm64",
	}
)

// ParseNeed parses a need. Letter case is ignored, except in the name of a program.
func ParseNeed(s string) (Need, error) {
	rest, negated := strings.CutPrefix(strings.TrimSpace(s), "!")
	rest = strings.TrimSpace(rest)
	need := Need{negated: negated}
	var err error
	if match := comparison().FindStringSubmatch(strings.ToLower(rest)); match != nil {
		err = need.parseComparison(match[1], match[2], match[3])
	} else if prefix, name, ok := strings.Cut(rest, ":"); ok {
		err = need.parseNamed(prefix, strings.TrimSpace(name))
	} else {
		err = need.parseTag(strings.ToLower(rest))
	}
	if err != nil {
		return Need{}, fmt.Errorf("need %q: %w", s, err)
	}
	if negated {
		need.text = "!" + need.text
	}
	return need, nil
}

func (n *Need) parseTag(tag string) error {
	if !isTag(tag) {
		return errors.New("it is not a tag, a comparison such as ram>=8, or a name such as cmd:go")
	}
	n.subject = tagSubject
	n.name, n.text = tag, tag
	if s := subject(tag); s == localSubject || s == batterySubject {
		n.subject = s
	}
	return nil
}

func (n *Need) parseNamed(prefix, name string) (err error) {
	n.subject, err = text.OneOf("prefix", prefix, osSubject, archSubject, cmdSubject)
	if err != nil {
		return err
	}
	canonical := cmp.Or(synonyms[strings.ToLower(name)], name)
	switch n.subject {
	case osSubject:
		name, err = text.OneOf("os", canonical, "linux", "darwin", "windows", "freebsd", "openbsd", "netbsd")
	case archSubject:
		name, err = text.OneOf("arch", canonical, "amd64", "arm64", "arm", "386", "riscv64", "ppc64le", "s390x")
	default:
		if name == "" || strings.ContainsAny(name, " \t\x00") {
			err = errors.New("cmd: takes the name of one program")
		}
	}
	n.name = name
	n.text = string(n.subject) + ":" + name
	return err
}

func (n *Need) parseComparison(quantity, op, operand string) (err error) {
	n.subject, err = text.OneOf("quantity", quantity, ramSubject, vramSubject, coresSubject, tierSubject)
	if err != nil {
		return err
	}
	if n.negated {
		return errors.New("a comparison cannot be negated; use the opposite operator, as in ram<8")
	}
	n.op = strings.Replace(op, "==", "=", 1)
	if n.subject == tierSubject {
		tier, err := text.OneOf("tier", operand, tiering.Low, tiering.Medium, tiering.High)
		n.value = float64(tier.Rank())
		n.text = "tier" + n.op + string(tier)
		return err
	}
	n.value, err = parseOperand(n.subject, operand)
	n.text = string(n.subject) + n.op + strconv.FormatFloat(n.value, 'f', -1, 64)
	return err
}

// parseOperand parses the number in a comparison. Memory may also be a size with a unit, and is returned in GB.
func parseOperand(of subject, operand string) (float64, error) {
	if size, err := units.ParseBytes(operand); err == nil && of != coresSubject {
		return units.Gigabytes(size), nil
	}
	value, err := strconv.ParseFloat(operand, 64)
	if err != nil || !(value >= 0 && value < 1e9) { // written this way to refuse NaN
		return 0, fmt.Errorf("%q is not a number of zero or more", operand)
	}
	return value, nil
}

func (n Need) String() string { return n.text }

// Command returns the program of a "cmd:" need, or "" for any other need.
func (n Need) Command() string {
	if n.subject != cmdSubject {
		return ""
	}
	return n.name
}

// MarshalBinary encodes the need as its text.
func (n Need) MarshalBinary() ([]byte, error) { return []byte(n.text), nil }

// UnmarshalBinary decodes a need with ParseNeed.
func (n *Need) UnmarshalBinary(data []byte) (err error) {
	*n, err = ParseNeed(string(data))
	return err
}

// holdsFor evaluates a comparison with value on its left side.
func (n Need) holdsFor(value float64) bool {
	switch n.op {
	case ">=":
		return value >= n.value
	case "<=":
		return value <= n.value
	case ">":
		return value > n.value
	case "<":
		return value < n.value
	}
	return value == n.value
}

func isTag(s string) bool { return text.IsWord(s, ".+-", 63) }
