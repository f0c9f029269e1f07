package findings

import (
	"cmp"

	"hecate/internal/health/checks"
	"hecate/internal/job"
	"hecate/internal/render/text"
)

// topic distinguishes the findings of one check on one node.
type topic struct {
	job job.ID
	// subject is empty unless the check has BySubject set.
	subject string
}

// topicOf returns a symptom's topic. check is nil for a stored finding whose code this version does not know.
func topicOf(check *checks.Check, s checks.Symptom) topic {
	t := topic{job: jobOf(s)}
	if check != nil && check.BySubject {
		t.subject = text.Clip(s.Subject, maxTextLength)
	}
	return t
}

func compareTopics(a, b topic) int {
	return cmp.Or(cmp.Compare(a.job, b.job), cmp.Compare(a.subject, b.subject))
}

// jobOf returns the job that a symptom concerns, or zero.
func jobOf(s checks.Symptom) job.ID {
	if s.Job == nil {
		return 0
	}
	return s.Job.Job
}

// key identifies a finding from one review to the next.
type key struct {
	// node is empty for a shared finding and for one about the whole swarm.
	node string
	code checks.Code
	topic
}

func compareKeys(a, b key) int {
	return cmp.Or(cmp.Compare(a.node, b.node), cmp.Compare(a.code, b.code), compareTopics(a.topic, b.topic))
}

func (f Finding) key() key {
	if len(f.Nodes) != 1 {
		return sharedKey(f.Code, f.Symptom)
	}
	return key{node: f.Nodes[0], code: f.Code, topic: topicOf(checks.Find(f.Code), f.Symptom)}
}

// sharedKey returns the key that a symptom has as part of a shared finding. It always includes the subject, because
// nodes share a finding only if the subject is the same.
func sharedKey(code checks.Code, s checks.Symptom) key {
	return key{code: code, topic: topic{job: jobOf(s), subject: s.Subject}}
}
