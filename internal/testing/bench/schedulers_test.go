//go:build linux

package bench

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"hecate/internal/client"
	"hecate/internal/host/statedir"
	"hecate/internal/testing/testnet"
	"hecate/internal/testing/testutil"
)

// These benchmarks put each scheduler's queue on the desk, and have it run /bin/true on the peer, two at a time.

var shortJobs = flag.Int("schedulers.jobs", 1000, "how many short jobs BenchmarkSlurm and BenchmarkNomad run")

func BenchmarkSlurm(b *testing.B) {
	desk, peer := newPair(b)
	desk.Slurm("", peer)
	// The peer has eight cores for Slurm. `sbatch --wait` would add its own long pauses.
	many := fmt.Sprintf("sbatch -Q -D /srv -o /dev/null -c 4 --array 1-%d --wrap /bin/true && "+
		`while [ -n "$(squeue -h)" ]; do sleep 0.2; done && [ -z "$(squeue -h -t all -o %%t | grep -v CD)" ]`, *shortJobs)
	compareSchedulers(b, desk, "slurm", "srun -D /srv /bin/true", many)
}

func BenchmarkNomad(b *testing.B) {
	nomad := testutil.NeedProgram(b, "nomad")
	desk, peer := newPair(b)
	self, _ := os.Executable()
	desk.Install(self, "simulator")
	for host, role := range map[*testnet.Host]string{desk: nomadServer, peer: nomadClient} {
		host.Install(nomad, "nomad")
		host.Write("nomad.hcl", fmt.Sprintf(nomadConfig, host.Addr)+role)
		host.Run("setsid -f nomad agent -config nomad.hcl >nomad.log 2>&1")
	}
	desk.Await("nomad node status -address http://desk:4646", ` ready$`)
	run := "env " + roleVariable + "=nomad simulator "
	compareSchedulers(b, desk, "nomad", run+"1", run+strconv.Itoa(*shortJobs))
}

// compareSchedulers times another scheduler's commands for one job and for many. Each must wait for its jobs to end.
func compareSchedulers(b *testing.B, desk *testnet.Host, tool, one, many string) {
	reportRatio(b, tool, medianTimes(b, desk, 3, 5, "", "hecate run -- /bin/true", one))

	var times [2]float64
	for i, line := range []string{fmt.Sprintf("hecate run --array 1-%d -- /bin/true", *shortJobs), many} {
		begin := time.Now()
		if output, err := desk.Command(b.Context(), line).CombinedOutput(); err != nil { // Run would time out
			b.Fatalf("%s: %v\n%s", line, err, output)
		}
		times[i] = time.Since(begin).Seconds()
	}
	b.ReportMetric(times[0], "many-s")
	b.ReportMetric(times[1], tool+"-many-s")
	b.ReportMetric(times[0]/times[1], "many-x-"+tool)
}

// Nomad runs without root, so that it leaves the machine's cgroups alone. It is told not to look for updates, Consul
// or a cloud's metadata service.
const (
	nomadConfig = `data_dir = "/home/op/nomad"
bind_addr = %q
log_level = "WARN"
disable_update_check = true
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
`
	nomadServer = `server {
  enabled = true
  bootstrap_expect = 1
}
`
	nomadClient = `client {
  enabled = true
  servers = ["desk"]
  network_interface = "eth0"
  cpu_total_compute = 1000
  options = {
    "driver.allowlist" = "raw_exec"
    "fingerprint.allowlist" = "arch,cpu,host,memory,network,nomad,signal,storage"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}
`
	// nomadJob takes an id and a count. Each task takes half of the client.
	nomadJob = `{"Job": {"ID": %q, "Type": "batch", "TaskGroups": [{"Name": "g", "Count": %d, "Tasks": [{
		"Name": "t", "Driver": "raw_exec", "Config": {"command": "/bin/true"}, "Resources": {"CPU": 500, "MemoryMB": 32}}]}]}}`
)

// runOnNomad runs as many tasks as the program's argument says, and waits for them. Nomad has no command that waits
// for a job, so this uses the blocking queries of its API.
func runOnNomad(context.Context, *client.Client) error {
	count, err := strconv.Atoi(os.Args[1])
	if err != nil {
		return err
	}
	id := statedir.NewID()
	if err := callNomad(http.MethodPost, "jobs", fmt.Sprintf(nomadJob, id, count), new(any)); err != nil {
		return err
	}
	var status struct {
		ModifyIndex uint64
		Summary     map[string]struct{ Complete, Failed int }
	}
	for status.Summary["g"].Complete < count {
		path := fmt.Sprint("job/", id, "/summary?index=", status.ModifyIndex)
		if err := callNomad(http.MethodGet, path, "", &status); err != nil {
			return err
		}
		if status.Summary["g"].Failed > 0 {
			return fmt.Errorf("a task of job %s failed", id)
		}
	}
	return nil
}

func callNomad(method, path, body string, answer any) error {
	request, err := http.NewRequest(method, "http://desk:4646/v1/"+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", response.Status, data)
	}
	return json.Unmarshal(data, answer)
}
