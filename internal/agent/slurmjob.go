package agent

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/host/statedir"
	"hecate/internal/render/text"
	"hecate/internal/slurm"
	"hecate/internal/software/container"
)

// These directories, in the state directory, put hecate's versions of Slurm's commands on a batch script's PATH.
const (
	allSlurmDir  = "slurm-commands"
	stepSlurmDir = "slurm-steps"
)

// linkSlurm makes those directories. If that fails, a script reports that the command is not found.
func linkSlurm(home statedir.Dir, binary string) {
	_, _ = os.Mkdir(home.Path(allSlurmDir), 0o700), os.Mkdir(home.Path(stepSlurmDir), 0o700)
	_ = slurm.Link(home.Path(allSlurmDir), binary, slurm.Commands)
	_ = slurm.Link(home.Path(stepSlurmDir), binary, []string{"srun", "scontrol"})
}

// slurmPath returns what goes before and after a batch script's PATH. The commands that concern the job itself always come
// first. The others do only if the job came from hecate's sbatch, since a script may otherwise mean the node's own.
func (o *outfitter) slurmPath(at *attempt) (before, after string) {
	if at.OwnSbatch {
		return o.home.Path(allSlurmDir) + ":", ""
	}
	return o.home.Path(stepSlurmDir) + ":", ":" + o.home.Path(allSlurmDir)
}

// withSlurm adds what a batch script expects, and only its node knows. dir is where the job starts.
func (o *outfitter) withSlurm(at *attempt, env environ.Env, dir string) environ.Env {
	before, after := o.slurmPath(at)
	now := time.Now()
	env = env.With("PATH="+before+env.Get("PATH")+after, "SLURM_SUBMIT_DIR="+cmp.Or(env.Get("SLURM_SUBMIT_DIR"), dir),
		"SLURM_JOB_UID="+strconv.Itoa(os.Getuid()), "SLURM_JOB_GID="+strconv.Itoa(os.Getgid()),
		"SLURM_JOB_START_TIME="+strconv.FormatInt(now.Unix(), 10), "HOSTNAME="+statedir.Hostname())
	if at.Time > 0 {
		env = env.With("SLURM_JOB_END_TIME=" + strconv.FormatInt(now.Add(at.Time).Unix(), 10))
	}
	if at.Image != (container.Image{}) {
		return env
	}
	return env.With("TMPDIR="+cmp.Or(env.Get("TMPDIR"), "/tmp"), environ.TaskPID)
}

var loginFlag = text.NewPattern(`(^| )(--login|-[a-zA-Z]*l[a-zA-Z]*)( |$)`)

// keepingPath rewrites a script's command if its interpreter is a login shell, whose profile sets PATH anew. The shell then
// adds before and after to the PATH again, and reads the script itself, so that it keeps what the profile has defined.
func keepingPath(argv []string, script, before, after string) []string {
	at := slices.Index(argv, script)
	if at < 0 {
		return argv
	}
	interpreter := strings.Join(argv[:at], " ")
	isShell := slices.ContainsFunc(strings.Fields(interpreter), func(word string) bool {
		return slices.Contains([]string{"sh", "bash", "dash", "ksh", "zsh"}, filepath.Base(word))
	})
	if !isShell || !loginFlag().MatchString(interpreter) {
		return argv
	}
	line := "PATH=" + text.Quote(before) + `"$PATH"` + text.Quote(after) + `; . "$0"`
	return slices.Concat(argv[:at], []string{"-c", line}, argv[at:])
}
