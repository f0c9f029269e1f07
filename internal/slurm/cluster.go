package slurm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

// Cluster is what sinfo says.
type Cluster struct {
	Partitions []Partition `cbor:"Partitions"`
	// Nodes and Cores count each node once, whatever its partitions and its state.
	Nodes int `cbor:"Nodes"`
	Cores int `cbor:"Cores"`
	// These are the most that any one node has. Memory is in bytes.
	NodeCores  int   `cbor:"NodeCores"`
	NodeGPUs   int   `cbor:"NodeGPUs"`
	NodeMemory int64 `cbor:"NodeMemory"`
	// Features and Models are in lower case. The latter are those of its GPUs, where it names them.
	Features []string `cbor:"Features"`
	Models   []string `cbor:"Models"`
	// Trouble says why sinfo last failed. The rest is then as it was before.
	Trouble string `cbor:"Trouble,omitempty"`
}

// Partition counts the cores and GPUs of one. Other is those of nodes that are down or drained.
type Partition struct {
	Name      string `cbor:"Name"`
	Default   bool   `cbor:"Default"`
	Up        bool   `cbor:"Up"`
	Idle      int    `cbor:"Idle"`
	Allocated int    `cbor:"Allocated"`
	Other     int    `cbor:"Other"`
	GPUs      int    `cbor:"GPUs"`
	// Limit is its longest job, as Slurm words that.
	Limit string `cbor:"Limit"`
}

// Usable reports whether any partition is up, and has a node that is.
func (c Cluster) Usable() bool {
	return slices.ContainsFunc(c.Partitions, func(p Partition) bool { return p.Up && p.Idle+p.Allocated > 0 })
}

// Cluster asks for every node of every partition.
func (c Client) Cluster(ctx context.Context) (Cluster, error) {
	out, err := c.output(ctx, "sinfo", "--noheader", "--Node", "--format=%N|%P|%a|%C|%m|%l|%G|%f")
	if err != nil {
		return Cluster{}, err
	}
	return parseCluster(out)
}

// gpus matches "gpu:4" and "gpu:a100:2(S:0-1)".
var gpus = text.NewPattern(`(?:^|,)gpu:(?:([^:,(]+):)?(?:no_consume:)?(\d+)`)

func parseCluster(out string) (c Cluster, err error) {
	seen := map[string]bool{}
	for line := range strings.Lines(out) {
		f := strings.Split(strings.TrimSpace(line), "|")
		var allocated, idle, other, cores int
		if len(f) != 8 {
			continue
		} else if _, err := fmt.Sscanf(f[3], "%d/%d/%d/%d", &allocated, &idle, &other, &cores); err != nil {
			continue
		}
		cards := 0
		for _, match := range gpus().FindAllStringSubmatch(f[6], -1) {
			count, _ := strconv.Atoi(match[2])
			cards, c.Models = cards+count, addWords(c.Models, match[1])
		}
		p := c.partition(f[1])
		p.Up, p.Limit, p.Idle, p.Allocated, p.Other, p.GPUs = f[2] == "up", f[5], p.Idle+idle, p.Allocated+allocated, p.Other+other, p.GPUs+cards
		if seen[f[0]] {
			continue
		}
		megabytes, _ := strconv.ParseInt(strings.TrimSuffix(f[4], "+"), 10, 32)
		seen[f[0]], c.Nodes, c.Cores, c.Features = true, c.Nodes+1, c.Cores+cores, addWords(c.Features, f[7])
		c.NodeCores, c.NodeGPUs, c.NodeMemory = max(c.NodeCores, cores), max(c.NodeGPUs, cards), max(c.NodeMemory, megabytes*units.MB)
	}
	if c.Nodes == 0 {
		return c, errors.New("sinfo lists no nodes")
	}
	return c, nil
}

func (c *Cluster) partition(shown string) *Partition {
	name, isDefault := strings.CutSuffix(shown, "*")
	i := slices.IndexFunc(c.Partitions, func(p Partition) bool { return p.Name == name })
	if i < 0 {
		i, c.Partitions = len(c.Partitions), append(c.Partitions, Partition{Name: name, Default: isDefault})
	}
	return &c.Partitions[i]
}

func addWords(all []string, list string) []string {
	for word := range strings.SplitSeq(strings.ToLower(list), ",") {
		if word != "" && word != "(null)" && !slices.Contains(all, word) {
			all = append(all, word)
		}
	}
	return all
}

var amd = text.NewPattern(`^(mi\d|amd|radeon)`)

// Tags returns its features, and the APIs of its GPUs. One of no known model is taken for NVIDIA's.
func (c Cluster) Tags() []string {
	tags := slices.Clone(c.Features)
	if slices.ContainsFunc(c.Models, amd().MatchString) {
		tags = append(tags, "rocm")
	}
	if c.NodeGPUs > 0 && (len(c.Models) == 0 || slices.ContainsFunc(c.Models, func(model string) bool { return !amd().MatchString(model) })) {
		tags = append(tags, "cuda")
	}
	return tags
}
