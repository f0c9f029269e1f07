package counters

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Linux's formats are tested with the checks that judge them. Here the probes meet the machine itself.
func TestThisMachineHasAMountForItsState(t *testing.T) {
	state, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for name, probes := range map[string][]probe{"native": nil, "portable": portableProbes} {
		r := NewReader(Config{State: state})
		if probes != nil {
			r.probes = probes
		}
		reading := r.Read()
		r.Close()
		if why := reading.Lacks(MountProbe); why != "" || !slices.ContainsFunc(reading.Mounts, func(m Mount) bool { return m.HoldsState && m.Used+m.Free > 0 }) {
			t.Errorf("%s: got %q, %+v", name, why, reading.Mounts)
		}
	}
}

func TestWithNothingToReadEveryProbeSaysSo(t *testing.T) {
	root := t.TempDir()
	if err := os.Mkdir(filepath.Join(root, "proc"), 0o700); err != nil {
		t.Fatal(err)
	}
	reading := NewReader(Config{Root: root}).Read()
	for _, p := range append(slices.Clone(linuxProbes), probe{name: JobProbe}) {
		if reading.Lacks(p.name) == "" {
			t.Errorf("%s passes for having been read", p.name)
		}
	}
}

func FuzzKernelFiles(f *testing.F) {
	f.Add("cpu  1 2 3 4 5 6 7 8\npswpin 3\n6,1,2,-;I/O error\nopen 5 samples [reqs]\n[Login]\nKillUserProcesses=yes\n")
	f.Add("22 1 8:1 / / rw - ext4 /dev/sda1 rw\n 8 0 sda 1 2 3 4 5 6 7 8 9 10 11\nTcp: OutSegs RetransSegs\nTcp: 5 1\n")
	root := f.TempDir()
	paths := strings.Fields(`proc/stat proc/uptime proc/vmstat proc/meminfo proc/diskstats proc/self/mountinfo proc/self/mountstats proc/net/dev proc/net/snmp
		proc/pressure/cpu proc/fs/lustre/llite/a/stats proc/fs/lustre/osc/a/kbytesfree dev/kmsg var/log/kern.log etc/systemd/logind.conf sys/devices/system/node/node0/numastat`)
	f.Fuzz(func(t *testing.T, content string) {
		for _, path := range paths {
			if path = filepath.Join(root, path); os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
				t.Fatal("cannot write ", path)
			}
		}
		r := NewReader(Config{Root: root, Statfs: func(string) (Space, error) { return Space{}, nil }})
		defer r.Close()
		if _, err := json.Marshal(r.Read()); err != nil { // as a number that is not finite would not travel
			t.Error(err)
		}
	})
}
