package gpu

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// migReport is the part of `nvidia-smi -q -x` that describes MIG instances.
type migReport struct {
	GPUs []migParent `xml:"gpu"`
}

type migParent struct {
	UUID      string `xml:"uuid"`
	Mode      string `xml:"mig_mode>current_mig"`
	Instances []struct {
		migID
		Index string `xml:"index"`
		Total string `xml:"fb_memory_usage>total"`
		Used  string `xml:"fb_memory_usage>used"`
	} `xml:"mig_devices>mig_device"`
	Processes []struct {
		migID
		PID    int    `xml:"pid"`
		Name   string `xml:"process_name"`
		Memory string `xml:"used_memory"`
	} `xml:"processes>process_info"`
}

// migID identifies an instance within its card.
type migID struct {
	GPU     string `xml:"gpu_instance_id"`
	Compute string `xml:"compute_instance_id"`
}

// withInstances replaces each card that is in MIG mode by its instances.
// Their UUIDs are only in `nvidia-smi -L`, and their memory and processes only in the XML report.
func (s smi) withInstances(ctx context.Context, cards []Card) ([]Card, time.Duration, error) {
	report, cost, err := runTool(ctx, s.program, "-q", "-x")
	if errors.Is(err, errNoAnswer) {
		return nil, cost, err
	}
	if !strings.Contains(report, "<current_mig>Enabled") {
		return cards, cost, nil
	}
	listing, extra, err := runTool(ctx, s.program, "-L")
	cost += extra
	if err != nil {
		return nil, cost, err
	}
	cards, err = parseMIG(cards, report, listing)
	return cards, cost, err
}

func parseMIG(cards []Card, report, listing string) (all []Card, err error) {
	var parsed migReport
	if err := xml.Unmarshal([]byte(report), &parsed); err != nil {
		return nil, fmt.Errorf("unexpected report of MIG instances: %w", err)
	}
	listed := parseListing(listing)
	for _, card := range cards {
		i := slices.IndexFunc(parsed.GPUs, func(p migParent) bool { return p.UUID == card.UUID && p.Mode == "Enabled" })
		if i < 0 {
			all = append(all, card)
		} else {
			all = append(all, card.withMIGInstances(parsed.GPUs[i].instances(card, listed))...)
		}
	}
	return all, nil
}

func (p migParent) instances(card Card, listed map[migKey]migName) (instances []Card) {
	mebibytes := func(field string) int64 {
		n, _ := strconv.ParseInt(strings.TrimSuffix(field, " MiB"), 10, 64) // "N/A" is zero
		return n * units.MB
	}
	for _, device := range p.Instances {
		name, ok := listed[migKey{p.UUID, device.Index}]
		if !ok { // the instance changed between the two queries
			continue
		}
		instance := card.instance(name.uuid)
		instance.Name += " MIG " + name.profile
		instance.Total, instance.Used = mebibytes(device.Total), new(mebibytes(device.Used))
		for _, process := range p.Processes {
			if process.migID == device.migID {
				instance.Processes = append(instance.Processes,
					Process{PID: process.PID, Name: processName(process.Name), Memory: mebibytes(process.Memory)})
			}
		}
		instances = append(instances, instance)
	}
	return instances
}

type (
	migKey  struct{ card, index string }
	migName struct{ uuid, profile string }
)

var (
	listedCard     = text.NewPattern(`^GPU \d+: .*\(UUID: (\S+)\)`)
	listedInstance = text.NewPattern(`^\s+MIG (\S+)\s+Device\s+(\d+): \(UUID: (\S+)\)`)
)

// parseListing reads the instances in the output of `nvidia-smi -L`.
func parseListing(listing string) map[migKey]migName {
	names := map[migKey]migName{}
	card := "" // the UUID of the card whose instances follow
	for line := range strings.Lines(listing) {
		if match := listedCard().FindStringSubmatch(line); match != nil {
			card = match[1]
		} else if match := listedInstance().FindStringSubmatch(line); match != nil {
			names[migKey{card, match[2]}] = migName{uuid: match[3], profile: match[1]}
		}
	}
	return names
}
