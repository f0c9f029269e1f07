// Package gpu reads graphics cards: NVIDIA through NVML or nvidia-smi, AMD through sysfs, and Apple through ioreg. A
// driver may hang, and may omit any field.
package gpu

import (
	"fmt"
	"strings"
)

// API is the interface through which programs compute on a card. A node has a tag for each API of its cards.
type API string

// The APIs.
const (
	CUDA  API = "cuda"
	ROCm  API = "rocm"
	Metal API = "metal"
)

// Kind says what sort of device a card is.
type Kind string

// The kinds. An ordinary card has the empty Kind.
const (
	// Integrated is the graphics part of a PC's processor. Jobs get it only if they ask for it.
	Integrated Kind = "integrated"
	// Instance is one part of an NVIDIA card that is in MIG mode.
	Instance Kind = "mig"
	// EmptyMIG is a card in MIG mode that has no instances. Nothing can compute on it.
	EmptyMIG Kind = "mig-empty"
)

// Card is one GPU. Its live fields are nil where the driver does not report them.
type Card struct {
	// UUID identifies the card in CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES.
	UUID   string `cbor:"UUID"`
	Name   string `cbor:"Name"`
	API    API    `cbor:"API"` // empty if no compute driver is loaded
	Driver string `cbor:"Driver,omitempty"`
	Kind   Kind   `cbor:"Kind,omitempty"`
	// Total is the card's memory in bytes, or zero if unknown. If Unified is set, it is the machine's RAM.
	Total   int64 `cbor:"Total"`
	Unified bool  `cbor:"Unified,omitempty"`

	// Live is set if the fields below hold a fresh reading. Otherwise their values are unknown.
	Live        bool      `cbor:"Live,omitempty"`
	Used        *int64    `cbor:"Used,omitempty"`
	Utilisation *float64  `cbor:"Utilisation,omitempty"` // a fraction of 1
	Celsius     *float64  `cbor:"Celsius,omitempty"`
	Throttles   []string  `cbor:"Throttles,omitempty"`
	Processes   []Process `cbor:"Processes,omitempty"`
	// Uncorrected counts memory errors since the driver was loaded, on a card with ECC.
	Uncorrected uint64 `cbor:"Uncorrected,omitempty"`
	// Foreign names the process outside hecate that is using the card, or is empty.
	Foreign string `cbor:"Foreign,omitempty"`
}

// Process is a process that computes on a card. Processes that only draw graphics are not listed.
type Process struct {
	PID    int    `cbor:"PID"`
	Name   string `cbor:"Name"`
	Memory int64  `cbor:"Memory"`
	// User is the name of the owner of a process that is not Own, if that is known.
	User string `cbor:"User,omitempty"`
	Own  bool   `cbor:"Own,omitempty"`
}

// Identity returns the card without its live fields.
func (c Card) Identity() Card {
	return Card{
		UUID: c.UUID, Name: c.Name, API: c.API, Driver: c.Driver, Kind: c.Kind, Total: c.Total, Unified: c.Unified,
	}
}

// withMIGInstances returns the cards to list for a card in MIG mode: its instances or, if there are none, the card
// itself with the kind EmptyMIG.
func (c Card) withMIGInstances(instances []Card) []Card {
	if len(instances) == 0 {
		c.Kind = EmptyMIG
		return []Card{c}
	}
	return instances
}

// instance returns a MIG instance of the card, with the readings that all its instances share.
func (c Card) instance(uuid string) Card {
	return Card{
		UUID: uuid, Name: c.Name, API: c.API, Driver: c.Driver, Kind: Instance,
		Live: true, Celsius: c.Celsius, Throttles: c.Throttles, Uncorrected: c.Uncorrected,
	}
}

// Names summarises the cards' names, as in "2x RTX 3080" or "RTX 4090 + 2x RTX 3080".
func Names(cards []Card) string {
	var names []string
	count := map[string]int{}
	for _, card := range cards {
		count[card.Name]++
		if count[card.Name] == 1 {
			names = append(names, card.Name)
		}
	}
	for i, name := range names {
		if count[name] > 1 {
			names[i] = fmt.Sprintf("%dx %s", count[name], name)
		}
	}
	return strings.Join(names, " + ")
}

func nvidiaName(name string) string {
	return strings.TrimPrefix(strings.TrimPrefix(name, "NVIDIA "), "GeForce ")
}

// throttleReasons names the bits of NVML's clock event reasons that mean that a busy card is slowed down. It leaves
// out the bits for an idle card and for clocks that were set on purpose.
var throttleReasons = []struct {
	mask uint64
	name string
}{
	{0x04, "power cap"},
	{0x08, "hardware slowdown"},
	{0x20 | 0x40, "thermal"}, // by software or by hardware
	{0x80, "power brake"},
}

func throttles(reasons uint64) (names []string) {
	for _, reason := range throttleReasons {
		if reasons&reason.mask != 0 {
			names = append(names, reason.name)
		}
	}
	return names
}
