package jsonout

import (
	"time"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
	"hecate/profile"
	"hecate/tiering"
)

// Node is a row of `hecate nodes`.
type Node struct {
	Name       string              `json:"name"`
	ID         *string             `json:"id"`
	State      clientapi.NodeState `json:"state"`
	Reason     string              `json:"reason"`
	Local      bool                `json:"local"`
	Address    *string             `json:"address"`
	Version    *string             `json:"version"`
	Tier       *tiering.Tier       `json:"tier"`
	Score      *float64            `json:"score"`
	UnderLoad  bool                `json:"measured_under_load"`
	Tags       []string            `json:"tags"`
	Executors  []string            `json:"executors"`
	Sensitive  bool                `json:"sensitive"`
	Slots      *int                `json:"slots"`
	SlotsUsed  int                 `json:"slots_used"`
	Load       Load                `json:"load"`
	GPUs       []GPU               `json:"gpus"`
	Profile    *profile.Profile    `json:"profile"`
	Slowdown   *string             `json:"slowdown"`
	Partitions []Partition         `json:"partitions"`
	// Power is null unless hecate starts, stops or pays for the node.
	Power       *clientapi.Power `json:"power"`
	CostPerHour *float64         `json:"cost_per_hour"`
}

// Partition is one partition of a Slurm cluster.
type Partition struct {
	Name      string `json:"name"`
	Up        bool   `json:"up"`
	Idle      int    `json:"idle_cores"`
	Allocated int    `json:"allocated_cores"`
	Other     int    `json:"unavailable_cores"`
	GPUs      int    `json:"gpus"`
}

// Load is a node's load. Each value is a fraction of 1.
type Load struct {
	CPU        *float64 `json:"cpu"`
	Memory     *float64 `json:"memory"`
	Contention *float64 `json:"contention"`
	Effective  *float64 `json:"effective"`
}

// GPU is one card.
type GPU struct {
	UUID        string       `json:"uuid"`
	Name        string       `json:"name"`
	VRAM        *int64       `json:"vram_bytes"`
	Used        *int64       `json:"used_bytes"`
	Utilization *float64     `json:"utilization"`
	Celsius     *float64     `json:"temperature_c"`
	Throttles   []string     `json:"throttle_reasons"`
	Processes   []GPUProcess `json:"processes"`
	// Kind is null for an ordinary card.
	Kind *string `json:"kind"`
}

// GPUProcess is a process on a card.
type GPUProcess struct {
	PID    int     `json:"pid"`
	Name   *string `json:"name"`
	Memory *int64  `json:"memory_bytes"`
	Own    bool    `json:"hecate"`
}

// NodeOf returns the JSON form of a node.
func NodeOf(n clientapi.NodeDetail, now time.Time) Node {
	var partitions []slurm.Partition
	if n.Cluster != nil {
		partitions = n.Cluster.Partitions
	}
	return Node{
		Name:        n.Name,
		ID:          Known(n.ID),
		State:       n.State,
		Reason:      n.Note(now),
		Local:       n.Local,
		Address:     Known(n.Address),
		Version:     Known(n.Version),
		Tier:        Known(n.Tier),
		UnderLoad:   n.Understated,
		Score:       n.Score,
		Tags:        text.Strings(n.Tags),
		Executors:   text.Strings(n.Executors),
		Sensitive:   n.Sensitive,
		Slots:       n.Slots,
		SlotsUsed:   n.SlotsUsed,
		Load:        Load{n.Load.CPU, n.Load.Memory, n.Load.Contention, n.Load.Effective},
		GPUs:        Map(n.Cards(), gpuOf),
		Profile:     n.Profile,
		Slowdown:    Known(n.Slowdown),
		Power:       Known(n.Power),
		CostPerHour: Known(n.CostPerHour),
		Partitions:  Map(partitions, partitionOf),
	}
}

func partitionOf(p slurm.Partition) Partition {
	return Partition{Name: p.Name, Up: p.Up, Idle: p.Idle, Allocated: p.Allocated, Other: p.Other, GPUs: p.GPUs}
}

func gpuOf(card profile.GPU) GPU {
	return GPU{
		UUID:        card.UUID,
		Name:        card.Name,
		VRAM:        Known(card.Total),
		Used:        card.Used,
		Utilization: card.Utilisation,
		Celsius:     card.Celsius,
		Throttles:   text.Strings(card.Throttles),
		Processes:   Map(card.Processes, gpuProcessOf),
		Kind:        Known(string(card.Kind)),
	}
}

func gpuProcessOf(p profile.GPUProcess) GPUProcess {
	return GPUProcess{PID: p.PID, Name: Known(p.Name), Memory: Known(p.Memory), Own: p.Own}
}

// Tier is a row of `hecate tiers`.
type Tier struct {
	NodeID    string       `json:"node_id"`
	Score     float64      `json:"score"`
	Tier      tiering.Tier `json:"tier"`
	UnderLoad bool         `json:"measured_under_load"`
}
