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

// Cluster summarises the output of sinfo.
type Cluster struct {
	Partitions []Partition `cbor:"Partitions"`
	// Nodes counts the compute nodes in any state. A node in several partitions counts once.
	Nodes int `cbor:"Nodes"`
	// Cores is the total over those nodes.
	Cores int `cbor:"Cores"`
	// NodeCores is the most cores on any one node.
	NodeCores int `cbor:"NodeCores"`
	// NodeGPUs is the most GPUs on any one node.
	NodeGPUs int `cbor:"NodeGPUs"`
	// NodeMemory is the most memory on any one node, in bytes.
	NodeMemory int64 `cbor:"NodeMemory"`
	// Features lists the features of all nodes, in lower case.
	Features []string `cbor:"Features"`
	// Models lists the GPU models that sinfo names, in lower case.
	Models []string `cbor:"Models"`
	// Trouble is the error of the latest sinfo, if it failed. The other fields then keep their previous values.
	Trouble string `cbor:"Trouble,omitempty"`
}

// Partition describes one Slurm partition.
type Partition struct {
	Name    string `cbor:"Name"`
	Default bool   `cbor:"Default"`
	Up      bool   `cbor:"Up"`
	// Idle counts the free cores.
	Idle int `cbor:"Idle"`
	// Allocated counts the cores that jobs hold.
	Allocated int `cbor:"Allocated"`
	// Other counts the cores of nodes that are down or drained.
	Other int `cbor:"Other"`
	GPUs  int `cbor:"GPUs"`
	// Limit is the time limit for a job, in Slurm's notation.
	Limit string `cbor:"Limit"`
}

// Usable reports whether some partition is up and has a working node.
func (c Cluster) Usable() bool {
	return slices.ContainsFunc(c.Partitions, func(p Partition) bool { return p.Up && p.Idle+p.Allocated > 0 })
}

var amdModel = text.NewPattern(`^(mi\d|amd|radeon)`)

// Tags returns the cluster's features, plus "rocm" or "cuda" for its GPUs. A GPU is assumed to be NVIDIA's unless its
// model is recognised as AMD's.
func (c Cluster) Tags() []string {
	var amd, nvidia bool
	for _, model := range c.Models {
		if amdModel().MatchString(model) {
			amd = true
		} else {
			nvidia = true
		}
	}
	tags := slices.Clone(c.Features)
	if amd {
		tags = append(tags, "rocm")
	}
	if c.NodeGPUs > 0 && (nvidia || len(c.Models) == 0) {
		tags = append(tags, "cuda")
	}
	return tags
}

// Cluster runs sinfo for every node of every partition.
func (c Client) Cluster(ctx context.Context) (Cluster, error) {
	out, err := c.output(ctx, "sinfo", "--noheader", "--Node", "--format=%N|%P|%a|%C|%m|%l|%G|%f")
	if err != nil {
		return Cluster{}, err
	}
	return parseCluster(out)
}

// sinfoRow is one line of sinfo's output: one node in one partition.
type sinfoRow struct {
	node, partition, timeLimit, features string
	partitionUp                          bool
	allocated, idle, other, cores        int
	memory                               int64 // bytes
	gpus                                 int
	gpuModels                            []string
}

// gpuResource matches "gpu:4" and "gpu:a100:2(S:0-1)".
var gpuResource = text.NewPattern(`(?:^|,)gpu:(?:([^:,(]+):)?(?:no_consume:)?(\d+)`)

func parseSinfoRow(line string) (sinfoRow, bool) {
	f := strings.Split(strings.TrimSpace(line), "|")
	if len(f) != 8 {
		return sinfoRow{}, false
	}
	row := sinfoRow{node: f[0], partition: f[1], partitionUp: f[2] == "up", timeLimit: f[5], features: f[7]}
	if _, err := fmt.Sscanf(f[3], "%d/%d/%d/%d", &row.allocated, &row.idle, &row.other, &row.cores); err != nil {
		return sinfoRow{}, false
	}
	megabytes, _ := strconv.ParseInt(strings.TrimSuffix(f[4], "+"), 10, 32)
	row.memory = megabytes * units.MB
	for _, match := range gpuResource().FindAllStringSubmatch(f[6], -1) {
		count, _ := strconv.Atoi(match[2])
		row.gpus += count
		row.gpuModels = append(row.gpuModels, match[1])
	}
	return row, true
}

func parseCluster(out string) (Cluster, error) {
	var c Cluster
	seen := map[string]bool{}
	for line := range strings.Lines(out) {
		row, ok := parseSinfoRow(line)
		if !ok {
			continue
		}
		c.partition(row.partition).add(row)
		c.Models = appendNew(c.Models, row.gpuModels)
		if !seen[row.node] {
			seen[row.node] = true
			c.addNode(row)
		}
	}
	if c.Nodes == 0 {
		return c, errors.New("sinfo lists no nodes")
	}
	return c, nil
}

func (c *Cluster) addNode(row sinfoRow) {
	c.Nodes++
	c.Cores += row.cores
	c.Features = appendNew(c.Features, strings.Split(row.features, ","))
	c.NodeCores = max(c.NodeCores, row.cores)
	c.NodeGPUs = max(c.NodeGPUs, row.gpus)
	c.NodeMemory = max(c.NodeMemory, row.memory)
}

// partition finds or adds a partition by its label in sinfo, where a final "*" marks the default one.
func (c *Cluster) partition(label string) *Partition {
	name, isDefault := strings.CutSuffix(label, "*")
	if i := slices.IndexFunc(c.Partitions, func(p Partition) bool { return p.Name == name }); i >= 0 {
		return &c.Partitions[i]
	}
	c.Partitions = append(c.Partitions, Partition{Name: name, Default: isDefault})
	return &c.Partitions[len(c.Partitions)-1]
}

func (p *Partition) add(row sinfoRow) {
	p.Up = row.partitionUp
	p.Limit = row.timeLimit
	p.Idle += row.idle
	p.Allocated += row.allocated
	p.Other += row.other
	p.GPUs += row.gpus
}

// appendNew appends, in lower case, the words that all does not have yet. It skips sinfo's empty values.
func appendNew(all, words []string) []string {
	for _, word := range words {
		word = strings.ToLower(word)
		if word != "" && word != "(null)" && !slices.Contains(all, word) {
			all = append(all, word)
		}
	}
	return all
}
