package describe

import (
	"fmt"
	"time"

	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
	"hecate/internal/render/units"
)

const (
	// underused is the utilisation below which a card is taken to be waiting.
	underused = 0.5
	// minGPUSample is the shortest time from which a card's use is judged.
	minGPUSample = 2 * time.Second
)

// GPU describes what a job did with its cards: "card 0 (RTX 3080), busy 85% of the time, peak 7 GB of 10 GB VRAM".
func GPU(use *job.GPUUse) string {
	if use == nil || len(use.Cards) == 0 {
		return ""
	}
	words := "card " + text.Clean(use.Cards[0])
	if len(use.Cards) > 1 {
		words = "cards " + text.Clean(text.List(use.Cards, 8))
	}
	if busy, ok := use.Utilisation(); ok {
		words += ", busy " + units.Percent(busy) + " of the time"
		if use.Shared {
			words += " for all jobs on it"
		}
	} else {
		words += ", utilisation not reported by the driver"
	}
	if use.PeakVRAM > 0 && use.Capacity > 0 {
		words += fmt.Sprintf(", peak %s of %s VRAM", units.Bytes(use.PeakVRAM), units.Bytes(use.Capacity))
	}
	return words
}

// gpuUtilisation returns the mean utilisation, if there are enough samples to judge by.
func gpuUtilisation(use *job.GPUUse) (float64, bool) {
	if use == nil || use.Sampled < minGPUSample {
		return 0, false
	}
	return use.Utilisation()
}

func busyFor(utilisation float64) string {
	return "the GPU was busy " + units.Percent(utilisation) + " of the time"
}

// gpuAdvice says what kept a job's cards waiting, and whether it needs whole ones. cpu is its CPU efficiency.
func gpuAdvice(d clientapi.JobDetail, cpu float64) (advice []string) {
	busy, ok := gpuUtilisation(d.GPU)
	if !ok {
		return nil
	}
	switch blocked := d.Usage.Blocked.Seconds() / d.Busy.Seconds(); {
	case busy >= underused:
		return []string{busyFor(busy)}
	case blocked >= 0.25 && d.Usage.Read >= d.Usage.Written:
		advice = []string{busyFor(busy) + "; the job was blocked reading: put its input on the node's disk with --data"}
	case blocked >= 0.25:
		advice = []string{busyFor(busy) + "; the job was blocked writing: save less often"}
	case busy == 0 && d.GPU.PeakVRAM < 64*units.MB:
		return []string{"it never used its GPU: check that the program finds the card, or ask for none"}
	case cpu >= 0.7:
		advice = []string{busyFor(busy) + "; the job's cpus were the limit: ask for more, and load data in parallel"}
	default:
		advice = []string{busyFor(busy) + "; the job was waiting for something else, " +
			"which `hecate triage` can show while it runs"}
	}
	if peak := d.GPU.PeakVRAM; !d.GPU.Shared && peak > 0 && peak*5/4 <= d.GPU.Capacity/2 {
		advice = append(advice, "it could share a card: ask for --vram "+roundedRequest(peak*5/4))
	}
	return advice
}

// gpuHeldUpBy completes a sentence about a card that waits, for each state in which its job may spend most time.
var gpuHeldUpBy = map[sampler.State]string{
	sampler.Computing: "the job was computing on its cpus",
	sampler.Runnable:  "the job was waiting for a core",
	sampler.OnData:    "the job was blocked reading or writing",
	sampler.Metadata:  "the job was opening or syncing files",
	sampler.OnLocks:   "the job was waiting on locks",
	sampler.Asleep:    "the job was asleep",
}

// judgeGPU adds what a running job's cards are doing to the finding about its sample.
func judgeGPU(f *findings.Finding, s clientapi.Sampled) {
	if words := GPU(s.GPU); words != "" {
		f.Evidence = append(f.Evidence, "since it started: "+words)
	}
	switch busy, ok := gpuUtilisation(s.GPU); {
	case !ok:
	case busy < underused:
		f.Cause = busyFor(busy) + "; " + gpuHeldUpBy[s.Main()] + "; " + f.Cause
	case !s.GPU.Shared: // whatever its threads do, they are mostly waiting for the card
		f.Cause, f.Next = busyFor(busy)+", so the card sets its pace", "more cpus will not help much; a faster card would"
	}
}
