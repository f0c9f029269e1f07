// Package job defines the types that all parts share: the ids, states and limits of jobs, tasks and attempts.
// It imports no other package of hecate.
package job

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ID numbers a job within one store. Later jobs have higher ids.
type ID int64

func (id ID) String() string { return strconv.FormatInt(int64(id), 10) }

// Task is an index within an array.
type Task int64

// Whole is the Task value that refers to the entire job, not to one of its tasks.
const Whole Task = -1

// Ref names a job, as in "7", or one task of an array, as in "7_3".
type Ref struct {
	Job  ID   `cbor:"Job"`
	Task Task `cbor:"Task"`
}

// Ref returns the reference to the whole job.
func (id ID) Ref() Ref { return Ref{Job: id, Task: Whole} }

// Covers reports whether other is r itself, or one of its tasks.
func (r Ref) Covers(other Ref) bool {
	return r.Job == other.Job && (r.Task == Whole || r.Task == other.Task)
}

// ParseRef is the inverse of Ref.String.
func ParseRef(s string) (Ref, error) {
	jobPart, taskPart, isTask := strings.Cut(strings.TrimSpace(s), "_")
	id, err := strconv.ParseUint(jobPart, 10, 63)
	ref := ID(id).Ref()
	if isTask && err == nil {
		var task uint64
		task, err = strconv.ParseUint(taskPart, 10, 63)
		ref.Task = Task(task)
	}
	if err != nil {
		return Ref{}, fmt.Errorf("%q is not a job id; one looks like 7, or 7_3 for a task of an array", s)
	}
	return ref, nil
}

func (r Ref) String() string {
	if r.Task == Whole {
		return r.Job.String()
	}
	return r.Job.String() + "_" + strconv.FormatInt(int64(r.Task), 10)
}

// Key identifies an attempt uniquely, across all coordinators.
type Key struct {
	// Store is the random id of the coordinator's store.
	Store string `cbor:"Store"`
	Ref
	// Attempt counts from 1.
	Attempt int   `cbor:"Attempt"`
	Stamp   Stamp `cbor:"Stamp,omitempty"`
}

// Stamp is a job's submission time in Unix microseconds. It distinguishes two jobs with the same ID, which a store
// can issue after it is restored from a backup.
type Stamp int64

// StampAt returns the Stamp of a job submitted at the given time.
func StampAt(now time.Time) Stamp { return Stamp(now.UnixMicro()) }

// String returns "STORE-STAMP-REF.ATTEMPT", which is safe to use as a directory name.
func (k Key) String() string {
	stamp := strconv.FormatInt(int64(k.Stamp), 36)
	return k.Store + "-" + stamp + "-" + k.Ref.String() + "." + strconv.Itoa(k.Attempt)
}

// ParseKey is the inverse of Key.String.
func ParseKey(s string) (key Key, ok bool) {
	rest, attempt, _ := strings.Cut(s, ".")
	parts := strings.Split(rest, "-")
	if len(parts) != 3 {
		return Key{}, false
	}
	stamp, stampErr := strconv.ParseInt(parts[1], 36, 64)
	ref, refErr := ParseRef(parts[2])
	number, numberErr := strconv.Atoi(attempt)
	key = Key{Store: parts[0], Ref: ref, Attempt: number, Stamp: Stamp(stamp)}
	return key, errors.Join(stampErr, refErr, numberErr) == nil
}

// Identity identifies a job uniquely, across all coordinators.
type Identity struct {
	Store string `cbor:"Store"`
	Job   ID     `cbor:"Job"`
	Stamp Stamp  `cbor:"Stamp"`
}

// Identity returns the identity of the attempt's job.
func (k Key) Identity() Identity { return Identity{Store: k.Store, Job: k.Job, Stamp: k.Stamp} }
