package gang

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/host/environ"
	"hecate/internal/protocol/wire"
)

// rosterVariable holds the path of a part's Roster.
const rosterVariable = "HECATE_ROSTER"

// Roster is a gang as one of its parts sees it.
type Roster struct {
	Rank  int    `cbor:"Rank"`
	Hosts []Host `cbor:"Hosts"`
	// Secret lets the parts know each other.
	Secret string `cbor:"Secret"`
	// Dir is where the part starts.
	Dir string `cbor:"Dir"`
	// Device and Network are those of the part's own address, or are zero if it is alone.
	Device  string       `cbor:"Device"`
	Network netip.Prefix `cbor:"Network"`
}

// Host is the node of one part.
type Host struct {
	Name    string     `cbor:"Name"`
	Address netip.Addr `cbor:"Address"`
	// Port was free when the job started.
	Port  int `cbor:"Port"`
	Slots int `cbor:"Slots"`
}

// Find returns the rank of the host with a name or an address, or -1.
func (r *Roster) Find(name string) int {
	return slices.IndexFunc(r.Hosts, func(h Host) bool { return h.Name == name || h.Address.String() == name })
}

func (r *Roster) addresses() (all []string) {
	for _, h := range r.Hosts {
		all = append(all, h.Address.String())
	}
	return all
}

// Names returns the hosts' names if they lead to the addresses that were checked, and otherwise those addresses.
func (r *Roster) Names(ctx context.Context) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	for rank, h := range r.Hosts {
		found, _ := net.DefaultResolver.LookupHost(ctx, h.Name)
		if !slices.Contains(found, h.Address.String()) && (rank != r.Rank || len(found) == 0) { // its own may be a loopback
			return r.addresses()
		}
		names = append(names, h.Name)
	}
	return names
}

// Environment returns env with the variables by which programs find their peers. processes is how many torchrun starts.
func (r *Roster) Environment(env environ.Env, processes int) environ.Env {
	rank, size, master := strconv.Itoa(r.Rank), strconv.Itoa(len(r.Hosts)), r.Hosts[0]
	defaults := environ.Env{"PET_NPROC_PER_NODE=" + strconv.Itoa(processes)}
	if r.Device != "" { // these libraries would go by the host's name, which often leads to a loopback address
		defaults = defaults.With("GLOO_SOCKET_IFNAME="+r.Device, "NCCL_SOCKET_IFNAME=="+r.Device)
	}
	env = defaults.With(env...).With("HECATE_RANK="+rank, "HECATE_NODES="+size, "PET_NODE_RANK="+rank, "PET_NNODES="+size,
		"HECATE_HOSTS="+strings.Join(r.addresses(), ","))
	for _, prefix := range []string{"", "PET_"} {
		env = env.With(prefix+"MASTER_ADDR="+master.Address.String(), prefix+"MASTER_PORT="+strconv.Itoa(master.Port))
	}
	return env
}

// Save writes the roster into a directory that only its user can read, and returns the variable by which Load finds it.
func (r *Roster) Save(dir string) (variable string, err error) {
	var data bytes.Buffer
	path := filepath.Join(dir, "roster")
	if err = errors.Join(wire.Write(&data, r), os.MkdirAll(dir, 0o700)); err == nil {
		err = os.WriteFile(path, data.Bytes(), 0o600)
	}
	return rosterVariable + "=" + path, err
}

// ErrNoRoster means that the process is not in a gang.
var ErrNoRoster = errors.New("this is not a job on several nodes")

// Load returns the roster of the part that this process belongs to.
func Load() (*Roster, error) {
	path := os.Getenv(rosterVariable)
	if path == "" {
		return nil, ErrNoRoster
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return wire.Read[*Roster](bytes.NewReader(data))
}

// ClusterCommand returns what gives a command the same meaning, and the same variables, in a cluster's allocation.
func ClusterCommand(mpi bool, argv []string) []string {
	const shared = `HECATE_HOSTS=$(scontrol show hostnames | paste -sd, -)
export HECATE_HOSTS HECATE_NODES=$SLURM_NNODES MASTER_ADDR=${HECATE_HOSTS%%,*} MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))
`
	const each = `export HECATE_RANK=$SLURM_NODEID PET_NODE_RANK=$SLURM_NODEID PET_NNODES=$HECATE_NODES
export PET_MASTER_ADDR=$MASTER_ADDR PET_MASTER_PORT=$MASTER_PORT
export PET_NPROC_PER_NODE=${PET_NPROC_PER_NODE:-${SLURM_GPUS_ON_NODE:-1}}
exec "$@"`
	if mpi {
		return append([]string{"sh", "-c", shared + `exec mpirun "$@"`, "sh"}, argv...)
	}
	const srun = `exec srun --kill-on-bad-exit --cpus-per-task="${SLURM_CPUS_PER_TASK:-1}" "$@"`
	return append([]string{"sh", "-c", shared + srun, "sh", "sh", "-c", each, "sh"}, argv...)
}
