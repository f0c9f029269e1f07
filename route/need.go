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

// Need is one condition that a job puts on a node: a tag, "local", "battery",
// "os:linux", "arch:arm64" or "cmd:go", any of them after "!"; or a comparison of
// ram, vram, cores or tier, as in "ram>=8".
type Need struct {
	text    string
	subject subject
	not     bool
	name    string
	op      string
	value   float64
}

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
	synonyms   = map[string]string{"macos": "darwin", "mac": "darwin", "osx": "darwin", "x86_64": "amd64", "x64": "amd64", "aarch64": "arm64"}
)

// ParseNeed reads a need, in any letter case but for a command's name.
func ParseNeed(s string) (Need, error) {
	rest, not := strings.CutPrefix(strings.TrimSpace(s), "!")
	need, rest := Need{not: not}, strings.TrimSpace(rest)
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
	if not {
		need.text = "!" + need.text
	}
	return need, nil
}

func (n *Need) parseTag(tag string) error {
	if !isTag(tag) {
		return errors.New("it is not a tag, a comparison such as ram>=8, or a name such as cmd:go")
	}
	n.subject, n.name, n.text = tagSubject, tag, tag
	if s := subject(tag); s == localSubject || s == batterySubject {
		n.subject = s
	}
	return nil
}

func (n *Need) parseNamed(prefix, name string) (err error) {
	if n.subject, err = text.OneOf("prefix", prefix, osSubject, archSubject, cmdSubject); err != nil {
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
	n.name, n.text = name, string(n.subject)+":"+name
	return err
}

func (n *Need) parseComparison(what, op, operand string) (err error) {
	if n.subject, err = text.OneOf("quantity", what, ramSubject, vramSubject, coresSubject, tierSubject); err != nil {
		return err
	}
	if n.not {
		return errors.New("a comparison cannot be negated; turn it round")
	}
	n.op = strings.Replace(op, "==", "=", 1)
	if n.subject == tierSubject {
		tier, err := text.OneOf("tier", operand, tiering.Low, tiering.Medium, tiering.High)
		n.value, n.text = float64(tier.Rank()), "tier"+n.op+string(tier)
		return err
	}
	if size, err := units.ParseBytes(operand); err == nil && n.subject != coresSubject {
		n.value = units.Gigabytes(size)
	} else if n.value, err = strconv.ParseFloat(operand, 64); err != nil || !(n.value >= 0 && n.value < 1e9) {
		return fmt.Errorf("%q is not a number of zero or more", operand)
	}
	n.text = string(n.subject) + n.op + strconv.FormatFloat(n.value, 'f', -1, 64)
	return nil
}

func (n Need) String() string { return n.text }

// Command returns the program that the need asks about, or "".
func (n Need) Command() string {
	if n.subject != cmdSubject {
		return ""
	}
	return n.name
}

// MarshalBinary returns the need as it is written.
func (n Need) MarshalBinary() ([]byte, error) { return []byte(n.text), nil }

// UnmarshalBinary is ParseNeed.
func (n *Need) UnmarshalBinary(data []byte) (err error) {
	*n, err = ParseNeed(string(data))
	return err
}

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
