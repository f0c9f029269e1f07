package agentapi

import (
	"time"

	"hecate/exec"
	"hecate/internal/files/checkpoint"
	"hecate/internal/files/retention"
	"hecate/internal/gang"
	"hecate/internal/health/counters"
	"hecate/internal/job"
	"hecate/internal/job/joblog"
	"hecate/internal/share"
	"hecate/internal/slurm"
	"hecate/profile"
	"hecate/route"
)

// Report is a message from an agent to a coordinator. It has only the parts for which there is news.
type Report struct {
	Welcome *Welcome `cbor:"Welcome,omitempty"`
	Facts   *Facts   `cbor:"Facts,omitempty"`
	Load    *Load    `cbor:"Load,omitempty"`
	// Vitals is a reading of the system counters that health checks use.
	Vitals *counters.Reading `cbor:"Vitals,omitempty"`
	// Others lists the resources held here by other coordinators' attempts, and by other users' jobs. It is nil unless the
	// list has changed.
	Others *[]Hold `cbor:"Others,omitempty"`
	// Sharing is nil unless it has changed.
	Sharing  *share.View `cbor:"Sharing,omitempty"`
	Statuses []Status    `cbor:"Statuses,omitempty"`
	// Callers lists the jobs that have begun a CallQueue since the last report.
	Callers []Caller `cbor:"Callers,omitempty"`
}

// Welcome tells a coordinator that has just connected which of its attempts and results the agent has.
type Welcome struct {
	// Attempts lists the attempts that the agent has accepted and that have not been released.
	Attempts []job.Key `cbor:"Attempts"`
	// Owed lists the owners whose result files the agent keeps until they appear in Order.Settled.
	Owed []string `cbor:"Owed,omitempty"`
	// Doubtful lists the owners in Owed whose files may be incomplete, because the node restarted before they were
	// synced.
	Doubtful []string `cbor:"Doubtful,omitempty"`
}

// Facts holds the information about a node that seldom changes.
type Facts struct {
	Hostname  string           `cbor:"Hostname"`
	Version   string           `cbor:"Version"`
	Host      profile.Host     `cbor:"Host"`
	Executors []route.Executor `cbor:"Executors"`
	// Profile is the node's baseline profile. It is nil until the node has been measured.
	Profile *profile.Profile `cbor:"Profile,omitempty"`
	// Slowdown describes how the baseline profile falls short of earlier ones, or is empty.
	Slowdown string `cbor:"Slowdown,omitempty"`
	// Warning describes a problem that does not prevent jobs from running, or is empty.
	Warning string `cbor:"Warning,omitempty"`
	// Data holds the keys of the datasets that the node has been sent.
	Data []string `cbor:"Data,omitempty"`
	// Cluster is nil until a coordinator has set Order.Cluster and sinfo has run.
	Cluster *slurm.Cluster `cbor:"Cluster,omitempty"`
}

// Load is a sample of the node's load, with the resource use of each running attempt.
type Load struct {
	profile.Sample
	Attempts []Usage `cbor:"Attempts,omitempty"`
	// Claimed is the memory that attempts have both reserved and put to use, in bytes.
	Claimed int64 `cbor:"Claimed,omitempty"`
	// DiskFree is the free space for jobs' files and logs, in bytes, or nil if unknown.
	DiskFree *int64 `cbor:"DiskFree,omitempty"`
	// RecentUse is the user's recent use of the node, as in share.Recent.
	RecentUse float64 `cbor:"RecentUse,omitempty"`
}

// Usage is what one attempt has used so far.
type Usage struct {
	Key job.Key `cbor:"Key"`
	exec.Usage
	GPU *job.GPUUse `cbor:"GPU,omitempty"`
	// CardsIdle is how long the attempt has not used its cards, or zero if that is not known.
	CardsIdle time.Duration `cbor:"CardsIdle,omitempty"`
	// Heavy holds the pids of those of the sample's heaviest processes that are the attempt's.
	Heavy []int `cbor:"Heavy,omitempty"`
}

// Hold is the resources held by an attempt of another coordinator.
type Hold struct {
	job.Claim
	Elapsed time.Duration `cbor:"Elapsed"`
	// User is empty for the agent's own user.
	User string `cbor:"User,omitempty"`
}

// Status is an attempt's progress.
type Status struct {
	Key   job.Key   `cbor:"Key"`
	Phase job.Phase `cbor:"Phase"`
	// Reason says why the attempt was declined.
	Reason string `cbor:"Reason,omitempty"`
	// NoRoom is set if the attempt was declined for lack of disk space.
	NoRoom *retention.NoRoom `cbor:"NoRoom,omitempty"`
	// Wants is set if the attempt lacks content, which the coordinator must send with Supply.
	Wants bool `cbor:"Wants,omitempty"`
	// Preparing says what the node makes for an attempt that has not started, as in "pulling its image".
	Preparing string `cbor:"Preparing,omitempty"`
	// Whereabouts is set while the attempt runs.
	Whereabouts job.Whereabouts `cbor:"Whereabouts,omitzero"`
	// IdleWarning is set while the attempt is about to be ended for being idle.
	IdleWarning string `cbor:"IdleWarning,omitempty"`
	// Wrote is set if the attempt has ended and left files.
	Wrote bool `cbor:"Wrote,omitempty"`
	// Holding describes the attempt's place in a cluster's queue. It is set once the attempt has been submitted there.
	Holding *exec.Holding `cbor:"Holding,omitempty"`
	// StartsIn is the time until the start that the cluster estimates. It is a duration because the two clocks may
	// differ.
	StartsIn time.Duration `cbor:"StartsIn,omitempty"`
	// Staging is how long it took to submit the attempt to the cluster. The time from then until its start counts as
	// wait.
	Staging time.Duration `cbor:"Staging,omitempty"`
	// Waited is how long the attempt waited for its turn in a pipeline.
	Waited time.Duration `cbor:"Waited,omitempty"`
	// Turn is how long the attempt's turn in a pipeline lasted.
	Turn time.Duration `cbor:"Turn,omitempty"`
	// Elapsed is the time since the command started, or zero if it has not.
	Elapsed time.Duration `cbor:"Elapsed,omitempty"`
	// Result is set once the attempt has ended.
	Result *exec.Result `cbor:"Result,omitempty"`
	// Checkpoint is the latest copy that is due to go to the coordinator, or nil. It has no Taken, but is
	// CheckpointAge old. CheckpointError says why the last try to take a copy failed.
	Checkpoint      *checkpoint.Copy `cbor:"Checkpoint,omitempty"`
	CheckpointAge   time.Duration    `cbor:"CheckpointAge,omitempty"`
	CheckpointError string           `cbor:"CheckpointError,omitempty"`
	// GivesWay names the user to whom the agent has told the attempt to give way, or is empty.
	GivesWay string `cbor:"GivesWay,omitempty"`
	// Setup is the part of Result.Work that went to --setup.
	Setup time.Duration `cbor:"Setup,omitempty"`
	// Cold is set if the attempt's time may include filling a kept directory that was empty.
	Cold bool `cbor:"Cold,omitempty"`
	// GPU is set once an attempt with cards has ended.
	GPU *job.GPUUse `cbor:"GPU,omitempty"`
	// LogSize is the length of the attempt's output, in bytes.
	LogSize int64 `cbor:"LogSize,omitempty"`
	// Tail is the end of that output.
	Tail []joblog.Chunk `cbor:"Tail,omitempty"`
	// Endpoint is set once a gang's part has been staged, and Met once it has reached all the others.
	Endpoint *gang.Endpoint `cbor:"Endpoint,omitempty"`
	Met      bool           `cbor:"Met,omitempty"`
}
