package route

// request is a job together with the GPU requirements that its options and needs imply.
type request struct {
	Job
	cards      int    // how many cards the job takes
	api        string // the required GPU API, or "" for any
	vram       []Need // comparisons that each of the job's cards must satisfy
	integrated bool   // the job needs the igpu tag
}

func newRequest(job Job) *request {
	r := &request{Job: job, cards: job.GPUs}
	for _, need := range job.Needs {
		requiredTag := need.subject == tagSubject && !need.negated
		switch {
		case requiredTag && isAPI(need.name):
			r.api = need.name
		case requiredTag && need.name == "igpu":
			r.integrated = true
		case need.subject == vramSubject && !need.holdsFor(0):
			r.vram = append(r.vram, need)
		}
	}
	if r.cards == 0 && (r.api != "" || r.integrated || r.vram != nil || job.VRAM > 0) {
		r.cards = 1
	}
	return r
}

// Resources returns the slots, memory and cards that the job takes on a node.
func (j Job) Resources() Resources {
	return Resources{Slots: j.Slots(), Memory: j.Memory, Cards: newRequest(j).cards}
}

// Suits reports whether the job could use the card if the card were free.
func (j Job) Suits(card Card) bool { return newRequest(j).suits(card) }

func isAPI(tag string) bool { return tag == "cuda" || tag == "rocm" || tag == "metal" }
