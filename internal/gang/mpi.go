package gang

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"hecate/internal/host/environ"
	"hecate/internal/job/joblog"
	"hecate/internal/render/text"
)

// ShellName is the name under which hecate takes the place of rsh for mpirun.
const ShellName = "hecate-rsh"

// dirVariable holds the directory in which a node's ranks start. Each node has its own copy of the job's files.
const dirVariable = "HECATE_DIR"

// MPIEnvironment returns env with the variables that make Open MPI and MPICH use the gang's nodes, and start their daemons
// with shell. It writes their files into dir. own is set for MPICommand, and not for a script's call of mpirun.
func (r *Roster) MPIEnvironment(env environ.Env, dir, shell string, own bool) (environ.Env, error) {
	var openHosts, hydraHosts string
	for _, h := range r.Hosts {
		openHosts += fmt.Sprintf("%s slots=%d\n", h.Address, h.Slots)
		hydraHosts += fmt.Sprintf("%s:%d\n", h.Address, h.Slots)
	}
	var errs []error
	file := func(name, content string) string {
		errs = append(errs, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	hosts := file("hosts", openHosts)
	// Open MPI 4 reads OMPI_MCA, and version 5 PRTE_MCA. Ranks are not bound, since other jobs have cores of the node too.
	defaults := environ.Env{
		"OMPI_MCA_plm=rsh", "OMPI_MCA_plm_rsh_agent=" + shell, "OMPI_MCA_plm_rsh_no_tree_spawn=1", "OMPI_MCA_ras=^slurm",
		"OMPI_MCA_orte_default_hostfile=" + hosts, "OMPI_MCA_hwloc_base_binding_policy=none",
		"OMPI_MCA_orte_leave_session_attached=1", // or mpirun would wait for ever for a daemon that has failed
		"PRTE_MCA_plm=ssh", "PRTE_MCA_plm_ssh_agent=" + shell, "PRTE_MCA_plm_ssh_no_tree_spawn=1", "PRTE_MCA_ras=^slurm",
		"PRTE_MCA_prte_default_hostfile=" + hosts, "PRTE_MCA_hwloc_default_binding_policy=none",
		"HYDRA_RMK=user", "HYDRA_LAUNCHER=rsh", "HYDRA_LAUNCHER_EXEC=" + shell,
		"HYDRA_HOST_FILE=" + file("hydra-hosts", hydraHosts),
		"HYDRA_ENV=none", // or every rank would get this node's name and cards
	}
	if !slices.ContainsFunc(r.Hosts, func(h Host) bool { return !r.Network.Contains(h.Address) }) {
		network := r.Network.String() // Open MPI would also try Docker's network, which every node has
		defaults = defaults.With("OMPI_MCA_btl_tcp_if_include="+network, "OMPI_MCA_oob_tcp_if_include="+network,
			"HYDRA_IFACE="+r.Device)
	}
	if own {
		defaults = defaults.With("OMPI_MCA_orte_tag_output=1", "PRTE_MCA_output=tag",
			"HYDRA_CONFIG_FILE="+file("hydra-options", "-prepend-pattern [1,%r]<stdout>:\n"))
	}
	return defaults.With(env...), errors.Join(errs...)
}

// MPICommand returns the command that runs argv as so many ranks. A rank that fails says so, for FirstFailure.
func MPICommand(ranks int, argv []string) []string {
	const rank = `cd "$` + dirVariable + `" && "$@" && exit; status=$?
echo "hecate: rank ${OMPI_COMM_WORLD_RANK:-$PMI_RANK} on $HECATE_NODE failed with exit $status" >&2; exit $status`
	line := fmt.Sprintf(`export %s="$PWD"; exec mpirun -n %d -wdir / "$@"`, dirVariable, ranks)
	return append([]string{"sh", "-c", line, "sh", "sh", "-c", rank, "sh"}, argv...)
}

var failedRank = text.NewPattern(`hecate: (rank \d+ on \S+ failed) with exit`)

// FirstFailure returns words for the first rank that failed, from the end of MPICommand's output, or "".
func FirstFailure(tail []joblog.Chunk) string {
	var output []byte
	for _, chunk := range tail {
		output = append(output, chunk.Data...)
	}
	if m := failedRank().FindSubmatch(output); m != nil {
		return string(m[1]) + " first"
	}
	return ""
}

var rankTag = text.NewPattern(`\[[^\[\]\s]*,(\d+)\]<std(?:out|err)>:`)

// NoRank stands for the output of mpirun itself.
const NoRank = -1

// SplitTags yields the pieces of a line of MPICommand's output, each with the rank that wrote it.
func SplitTags(line []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		rank, from := NoRank, 0
		for _, tag := range rankTag().FindAllSubmatchIndex(line, -1) {
			if tag[0] > from && !yield(rank, line[from:tag[0]]) {
				return
			}
			rank, _ = strconv.Atoi(string(line[tag[2]:tag[3]]))
			from = tag[1]
		}
		yield(rank, line[from:])
	}
}

// Shell is rsh for mpirun: it runs a line on one of the gang's hosts, and returns its exit status.
func Shell(args []string) (status int, err error) {
	r, err := Load()
	if err != nil {
		return 0, err
	}
	if len(args) < 2 || r.Find(args[0]) < 0 {
		return 0, fmt.Errorf("the job has the hosts %s, and no others", strings.Join(r.addresses(), ", "))
	}
	// mpirun names programs by their paths on this node. Its daemon is to be found on the other's PATH, and needs no rsh.
	daemon := strings.Trim(args[1], `"`)
	if found, _ := environ.Env(os.Environ()).LookPath(filepath.Base(daemon), "/"); found == daemon {
		args[1] = filepath.Base(daemon)
	}
	line := strings.ReplaceAll(strings.Join(args[1:], " "), os.Args[0], "false")
	request := Request{Argv: []string{"sh", "-c", line}}
	if os.Getenv("SLURM_JOB_ID") != "" { // a script has loaded its modules on this node only
		request.Env = os.Environ()
	}
	exit, err := r.Start(r.Find(args[0]), request, [3]*os.File{os.Stdin, os.Stdout, os.Stderr}).Wait()
	return exit.Status, err
}
