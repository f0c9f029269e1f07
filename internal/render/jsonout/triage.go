package jsonout

import (
	"strings"
	"time"

	"hecate/internal/health/checks"
	"hecate/internal/health/findings"
	"hecate/internal/health/sampler"
	"hecate/internal/job"
	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/describe"
	"hecate/internal/render/text"
)

// Finding is a row of `hecate triage`. Node is null unless the finding is about exactly one node.
type Finding struct {
	Code         checks.Code `json:"code"`
	Severity     string      `json:"severity"`
	Area         checks.Area `json:"area"`
	Node         *string     `json:"node"`
	Nodes        []string    `json:"nodes"`
	Job          *string     `json:"job"`
	Jobs         []string    `json:"affected_jobs"`
	Summary      string      `json:"summary"`
	Evidence     string      `json:"evidence"`
	Cause        string      `json:"cause"`
	Next         string      `json:"next_step"`
	Command      *string     `json:"command"`
	Since        time.Time   `json:"since"`
	Ended        *time.Time  `json:"ended"`
	Outcome      *string     `json:"outcome"`
	Acknowledged bool        `json:"acknowledged"`
	Silenced     *time.Time  `json:"silenced_until"`
	ID           findings.ID `json:"id,string"`
	// Sample is set only on the first row of `hecate triage JOB`. For a job with --nodes or --mpi, Ranks is instead.
	Sample *Sample `json:"sample,omitempty"`
	Ranks  []Rank  `json:"ranks,omitempty"`
}

// FindingOf returns the JSON form of a finding.
func FindingOf(f findings.Finding) Finding {
	out := Finding{
		Code:         f.Code,
		Severity:     f.Severity.String(),
		Area:         f.Area,
		Nodes:        text.Strings(f.Nodes),
		Jobs:         Map(f.Jobs, job.Ref.String),
		Summary:      f.Summary,
		Evidence:     strings.Join(f.Evidence, "; "),
		Cause:        f.Cause,
		Next:         f.Next,
		Command:      Known(describe.Command(f)),
		Since:        f.Since,
		Ended:        Known(f.Ended),
		Outcome:      Known(f.Outcome),
		Acknowledged: f.Acknowledged,
		Silenced:     Known(f.SilencedUntil),
		ID:           f.ID,
	}
	if len(f.Nodes) == 1 {
		out.Node = &f.Nodes[0]
	}
	if f.Job != nil {
		out.Job = new(f.Job.String())
	}
	return out
}

// Sample shows how a running job spent its time. The shares are fractions of 1.
type Sample struct {
	Length    float64   `json:"length_s"`
	Computing float64   `json:"computing"`
	Runnable  float64   `json:"waiting_for_core"`
	OnData    float64   `json:"blocked_on_data"`
	Metadata  float64   `json:"metadata"`
	OnLocks   float64   `json:"locks"`
	Asleep    float64   `json:"asleep"`
	Stopped   float64   `json:"stopped"`
	Threads   float64   `json:"busy_threads"`
	Calls     []string  `json:"blocked_in"`
	Processes []Process `json:"processes"`
}

// Process is one process of a Sample.
type Process struct {
	PID     int           `json:"pid"`
	Name    string        `json:"name"`
	State   sampler.State `json:"state"`
	Cores   float64       `json:"cores"`
	Read    *float64      `json:"read_bytes_per_s"`
	Reads   *float64      `json:"reads_per_s"`
	Written *float64      `json:"written_bytes_per_s"`
	Writes  *float64      `json:"writes_per_s"`
}

// SampleOf returns the JSON form of a job's sample.
func SampleOf(s sampler.Sample) *Sample {
	return &Sample{
		Length:    s.Length.Seconds(),
		Computing: s.Shares[sampler.Computing],
		Runnable:  s.Shares[sampler.Runnable],
		OnData:    s.Shares[sampler.OnData],
		Metadata:  s.Shares[sampler.Metadata],
		OnLocks:   s.Shares[sampler.OnLocks],
		Asleep:    s.Shares[sampler.Asleep],
		Stopped:   s.Shares[sampler.Stopped],
		Threads:   s.Threads,
		Calls:     text.Strings(s.Calls),
		Processes: Map(s.Processes, processOf),
	}
}

func processOf(p sampler.Process) Process {
	out := Process{PID: p.PID, Name: p.Name, State: p.State, Cores: p.Cores}
	if p.HasIO {
		out.Read, out.Reads = &p.Read, &p.Reads
		out.Written, out.Writes = &p.Written, &p.Writes
	}
	return out
}

// Unchecked lists checks that could not run. Empty Codes means all checks.
type Unchecked struct {
	Reason string   `json:"reason"`
	Codes  []string `json:"codes"`
	Nodes  []string `json:"nodes"`
}

// UncheckedOf returns the JSON form of checks that could not run.
func UncheckedOf(u findings.Unchecked) Unchecked {
	return Unchecked{u.Reason, text.Strings(u.Codes), text.Strings(u.Nodes)}
}

// Silence is a row of `hecate silence`. An empty list matches all codes or all nodes.
type Silence struct {
	Codes []string  `json:"codes"`
	Nodes []string  `json:"nodes"`
	Until time.Time `json:"until"`
}

// SilenceOf returns the JSON form of a silence.
func SilenceOf(s findings.Silence) Silence {
	return Silence{text.Strings(s.Codes), text.Strings(s.Nodes), s.Until}
}

// Executed is a row of `hecate exec`.
type Executed struct {
	Node     string  `json:"node"`
	ExitCode *int    `json:"exit_code"`
	Stdout   string  `json:"stdout"`
	Stderr   string  `json:"stderr"`
	Cut      bool    `json:"truncated"`
	Error    *string `json:"error"`
}

// ExecutedOf returns the JSON form of a command's result on one node.
func ExecutedOf(e clientapi.Executed) Executed {
	out := Executed{
		Node:   e.Node,
		Stdout: string(e.Stdout),
		Stderr: string(e.Stderr),
		Cut:    e.Cut,
		Error:  Known(e.Error + e.Note),
	}
	if e.Error == "" {
		out.ExitCode = &e.Code
	}
	return out
}

// Notice is the input of the notify command. Either Finding or Job is set.
type Notice struct {
	// Event is finding-opened, finding-worsened, finding-cleared or job-ended.
	Event string    `json:"event"`
	At    time.Time `json:"at"`
	// Text is a one-line summary.
	Text    string   `json:"text"`
	Finding *Finding `json:"finding,omitempty"`
	Job     *Job     `json:"job,omitempty"`
}

// NoticeOf returns the JSON form of a notice.
func NoticeOf(n clientapi.Notice) Notice {
	if n.Job != nil {
		return Notice{Event: "job-ended", At: n.At, Job: new(JobOf(*n.Job, n.At)), Text: describe.Ending(*n.Job, n.At)}
	}
	f := n.Finding.Finding
	event := "finding-" + string(n.Finding.Change)
	return Notice{Event: event, At: n.At, Finding: new(FindingOf(f)), Text: describe.Headline(f)}
}
