package route

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// PowerEntry holds the keys of a [node.NAME] section by which hecate turns the node on and off.
type PowerEntry struct {
	// Wake is a hardware address for Wake-on-LAN.
	Wake string
	// Start, Stop and Address are lines for sh on the queue's machine, and OnOrphan is one on the node.
	Start, Stop, Address, OnOrphan string
	IdleStop, StartWithin          time.Duration
	CostPerHour                    float64
	// TrustsNewDisk accepts the host key that the node has when hecate has started it.
	TrustsNewDisk bool
	// Pool is the range that the section was named with, or is empty.
	Pool string
}

// CanStart reports whether hecate can turn the node on.
func (p PowerEntry) CanStart() bool { return p.Wake != "" || p.Start != "" }

// Managed reports whether hecate follows the node's power.
func (p PowerEntry) Managed() bool { return p.CanStart() || p.Stop != "" || p.CostPerHour > 0 }

func (p *PowerEntry) keys() map[string]setter {
	return map[string]setter{
		"wake":          scalarKey(&p.Wake, parseHardwareAddress),
		"start":         scalarKey(&p.Start, parseNonEmpty),
		"stop":          scalarKey(&p.Stop, parseNonEmpty),
		"address":       scalarKey(&p.Address, parseNonEmpty),
		"on_orphan":     scalarKey(&p.OnOrphan, parseNonEmpty),
		"idle_stop":     scalarKey(&p.IdleStop, units.ParseDuration),
		"start_within":  scalarKey(&p.StartWithin, units.ParseDuration),
		"cost_per_hour": scalarKey(&p.CostPerHour, numberUpTo(1e9)),
		"new_disk": scalarKey(&p.TrustsNewDisk, func(s string) (bool, error) {
			value, err := text.OneOf("value", s, "refuse", "trust")
			return value == "trust", err
		}),
	}
}

func (p PowerEntry) validate(isCluster bool) error {
	switch {
	case isCluster && p.Managed():
		return errors.New("hecate cannot start, stop or pay for a cluster")
	case p.IdleStop > 0 && p.Stop == "" && p.OnOrphan == "":
		return errors.New("idle_stop needs a stop command")
	case p.OnOrphan != "" && p.IdleStop == 0:
		return errors.New("on_orphan needs idle_stop, which says when it runs")
	case !p.CanStart() && (p.Address != "" || p.TrustsNewDisk || p.StartWithin > 0):
		return errors.New("address, new_disk and start_within need start or wake")
	}
	return nil
}

var hardwareAddress = text.NewPattern(`^[0-9a-f]{2}([:-][0-9a-f]{2}){5}$`)

func parseHardwareAddress(s string) (string, error) {
	if address := strings.ToLower(strings.TrimSpace(s)); hardwareAddress().MatchString(address) {
		return address, nil
	}
	return "", fmt.Errorf("%q is not a hardware address such as aa:bb:cc:dd:ee:ff", s)
}

// maxPool is the most nodes that one section may name.
const maxPool = 1000

// nameInPool stands for a node's name in the keys of its section.
const nameInPool = "{node}"

// parsePool checks a range of node names, and returns it in lower case.
func parsePool(pattern string) (string, error) {
	names, err := text.Expand(pattern)
	if len(names) > maxPool {
		return "", fmt.Errorf("%s names over %d nodes", pattern, maxPool)
	}
	for i := 0; i < len(names) && err == nil; i++ {
		_, err = ParseName(names[i])
	}
	return strings.ToLower(pattern), err
}

// expandPools gives each node of a pool a copy of its section, and puts the nodes' names into their keys.
func (t *Table) expandPools() error {
	sections := t.Nodes
	t.Nodes = map[string]*NodeEntry{}
	for _, pattern := range slices.Sorted(maps.Keys(sections)) {
		names, _ := text.Expand(pattern) // the parser has checked it
		for _, name := range names {
			node := *sections[pattern]
			if other := t.Nodes[name]; other != nil {
				return atLine(max(node.Line, other.Line),
					fmt.Errorf("%s is also named on line %d", name, min(node.Line, other.Line)))
			}
			if name != pattern {
				node.Power.Pool = pattern
			}
			for _, value := range []*string{&node.SSH, &node.Power.Start, &node.Power.Stop, &node.Power.Address} {
				*value = strings.ReplaceAll(*value, nameInPool, name)
			}
			t.Nodes[name] = &node
		}
	}
	return nil
}
