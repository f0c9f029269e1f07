package profile

import (
	"runtime"
	"slices"

	"hecate/profile/internal/gpu"
	"hecate/profile/internal/host"
)

type (
	// GPU describes one card. In a Sample it also holds the card's current readings.
	GPU = gpu.Card
	// GPUProcess is a process that computes on a card.
	GPUProcess = gpu.Process
)

// The kinds of GPU besides an ordinary card.
const (
	IntegratedGPU = gpu.Integrated
	MIGInstance   = gpu.Instance
	EmptyMIG      = gpu.EmptyMIG
)

// Host holds the facts about a machine that can be looked up without a benchmark.
type Host struct {
	OS     string `cbor:"OS"`
	Arch   string `cbor:"Arch"`
	Kernel string `cbor:"Kernel"`
	CPU    string `cbor:"CPU"`
	// Cores and RAM (in bytes) are what this user may use, after affinity and cgroup limits.
	Cores int   `cbor:"Cores"`
	RAM   int64 `cbor:"RAM"`
	// Tags holds the detected tags: cuda, rocm, metal, igpu, display, battery.
	Tags []string `cbor:"Tags"`
	GPUs []GPU    `cbor:"GPUs"`
	// GPUError says why a driver that is present did not answer. GPUs may then be incomplete.
	GPUError string `cbor:"GPUError"`
}

func detectHost(reading gpu.Reading) Host {
	h := Host{
		OS: runtime.GOOS, Arch: runtime.GOARCH, Kernel: host.Kernel(), CPU: host.CPUModel(),
		Cores: host.UsableCPUs(host.Root).Threads(), RAM: host.ReadMemory(host.Root).Total, GPUError: reading.Error,
	}
	for _, card := range reading.Cards {
		h.GPUs = append(h.GPUs, card.Identity())
		if card.API != "" {
			h.Tags = append(h.Tags, string(card.API))
		}
		if card.Kind == gpu.Integrated {
			h.Tags = append(h.Tags, "igpu")
		}
	}
	if host.HasDisplay(host.Root) {
		h.Tags = append(h.Tags, "display")
	}
	if host.OnBattery(host.Root) {
		h.Tags = append(h.Tags, "battery")
	}
	slices.Sort(h.Tags)
	h.Tags = slices.Compact(h.Tags)
	return h
}
