package counters

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Parsing of the Linux formats is tested in package checks. This test runs the probes on the real machine.
func TestRealMachineHasAMountThatHoldsTheStateDirectory(t *testing.T) {
	state, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	holdsState := func(m Mount) bool { return m.HoldsState && m.Used+m.Free > 0 }
	for name, probes := range map[string][]probe{"native": nil, "portable": portableProbes} {
		r := NewReader(Config{State: state})
		if probes != nil {
			r.probes = probes
		}
		reading := r.Read()
		r.Close()
		if reason := reading.Lacks(MountProbe); reason != "" || !slices.ContainsFunc(reading.Mounts, holdsState) {
			t.Errorf("%s: got %q, %+v", name, reason, reading.Mounts)
		}
	}
}

func TestEveryProbeReportsAFailureOnAnEmptyTree(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "proc"), 0o700); err != nil {
		t.Fatal(err)
	}
	reading := NewReader(Config{Root: root}).Read()
	for _, p := range append(slices.Clone(linuxProbes), probe{name: JobProbe}) {
		if reading.Lacks(p.name) == "" {
			t.Errorf("probe %s reports success", p.name)
		}
	}
}

func FuzzKernelFiles(f *testing.F) {
	f.Add("cpu  1 2 3 4 5 6 7 8\npswpin 3\n6,1,2,-;I/O error\nopen 5 samples [reqs]\n[Login]\nKillUserProcesses=yes\n")
	f.Add("22 1 8:1 / / rw - ext4 /dev/sda1 rw\n 8 0 sda 1 2 3 4 5 6 7 8 9 10 11\nTcp: OutSegs RetransSegs\nTcp: 5 1\n")
	root := f.TempDir()
	names := strings.Fields(`proc/stat proc/uptime proc/vmstat proc/meminfo proc/diskstats proc/self/mountinfo
		proc/self/mountstats proc/net/dev proc/net/snmp proc/pressure/cpu proc/fs/lustre/llite/a/stats
		proc/fs/lustre/osc/a/kbytesfree dev/kmsg var/log/kern.log etc/systemd/logind.conf
		sys/devices/system/node/node0/numastat`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range names {
			path := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		r := NewReader(Config{Root: root, Statfs: func(string) (Space, error) { return Space{}, nil }})
		defer r.Close()
		// JSON rejects NaN and infinity, which a reading must not contain.
		if _, err := json.Marshal(r.Read()); err != nil {
			t.Error(err)
		}
	})
}
