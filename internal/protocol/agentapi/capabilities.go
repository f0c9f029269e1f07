package agentapi

import (
	"hecate/internal/job/jobspec"
	"hecate/internal/protocol/wire"
	"hecate/internal/software/container"
	"hecate/route"
)

// Adjusts is the capability of an agent that honours Order.Adjust.
const Adjusts wire.Capability = "--preemptible"

// capabilities has a row for every field that an Offer has gained since version 1.0. An agent ignores fields
// that it does not know, so a job that depends on one is sent only to an agent whose greeting names it.
var capabilities = []struct {
	// name is sent in greetings, so it never changes. Users see it after "cannot honour its" in a verdict.
	name wire.Capability
	// field is the path of the field's CBOR key in an Offer, or empty for a capability that has none.
	field string
	// neededBy reports whether a job would run incorrectly on an agent that ignores the field.
	neededBy func(*jobspec.Request) bool
}{
	{"umask and limits", "Traits", func(r *jobspec.Request) bool {
		const usualUmask = 0o022
		s := r.Script
		return s != nil && s.Traits != nil && (s.Traits.Umask != usualUmask || len(s.Traits.Limits) > 0)
	}},
	// A batch script that only has the default can do without: few scripts submit, and those find no hecate.
	{"--may-submit", "MaySubmit", func(r *jobspec.Request) bool { return r.Options.MaySubmit == route.On }},
	{"--signal", "Warning", func(r *jobspec.Request) bool { return r.Options.Signal.Signal != "" }},
	{"--grace", "Grace", func(r *jobspec.Request) bool { return r.Options.Grace > 0 }},
	{"--checkpoint", "Checkpoint", func(r *jobspec.Request) bool { return r.Files.Checkpoint != "" }},
	{"--data", "Data", func(r *jobspec.Request) bool { return len(r.Files.Data) > 0 }},
	{"--python", "Python", func(r *jobspec.Request) bool { return r.Files.Python != "" }},
	{"--container", "Image", func(r *jobspec.Request) bool { return r.Files.Image != container.Image{} }},
	{"--stdin", "Input", func(r *jobspec.Request) bool { return r.Fed }},
	{"--port", "PickPort", func(r *jobspec.Request) bool { return len(r.Options.Ports) > 0 }},
	// An older agent does not check that a port is free.
	{"port check", "Ports", func(*jobspec.Request) bool { return false }},
	{"--nodes", "Gang", func(r *jobspec.Request) bool { return r.Options.IsGang() }},
	{"--idle", "Idle", func(r *jobspec.Request) bool { return r.Options.Idle > 0 }},
	{"sbatch", "OwnSbatch", func(r *jobspec.Request) bool {
		return r.Script != nil && r.Script.Slurm != nil && r.Script.Slurm.FromSbatch
	}},
	// Under an older agent, a shell only takes longer to cancel.
	{"shell", "Shell", func(*jobspec.Request) bool { return false }},
	{Adjusts, "", func(r *jobspec.Request) bool { return r.Options.Preemptible }},
	// An older agent does not share its node, as before.
	{"sharing", "Public", func(*jobspec.Request) bool { return false }},
	// No job needs this capability: an older agent always uses UUIDs, which is what the field asks for.
	{"gpu_ids", "CardsByUUID", func(*jobspec.Request) bool { return false }},
}

// Capabilities lists the capabilities of this version's agent.
func Capabilities() (all []wire.Capability) {
	for _, c := range capabilities {
		all = append(all, c.name)
	}
	return all
}

// Required lists the capabilities that an agent must have to run a request.
func Required(r *jobspec.Request) (required []wire.Capability) {
	for _, c := range capabilities {
		if c.neededBy(r) {
			required = append(required, c.name)
		}
	}
	return required
}
