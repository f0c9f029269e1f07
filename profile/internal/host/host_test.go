package host

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"hecate/internal/render/units"
)

func tree(files map[string]string) fstest.MapFS {
	root := fstest.MapFS{}
	for path, content := range files {
		root[path] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	return root
}

func TestCgroupLimits(t *testing.T) {
	machine := Memory{Total: 64 * units.GB, Available: 60 * units.GB}
	limited := Memory{Total: 4 * units.GB, Available: 2 * units.GB}
	for name, c := range map[string]struct {
		files  map[string]string
		quota  float64
		memory Memory
	}{
		"none": {map[string]string{
			"proc/self/cgroup": "0::/a", "sys/fs/cgroup/a/cpu.max": "max 100000", "sys/fs/cgroup/a/memory.max": "max",
		}, 0, machine},
		"v2, on a parent": {map[string]string{
			"proc/self/cgroup": "0::/a/b", "sys/fs/cgroup/a/b/cpu.max": "800000 100000",
			"sys/fs/cgroup/a/cpu.max": "150000 100000", "sys/fs/cgroup/a/cpu.stat": "usage_usec 2000000\nuser_usec 5",
			"sys/fs/cgroup/a/memory.max": "4294967296", "sys/fs/cgroup/a/memory.current": "3221225472",
			"sys/fs/cgroup/a/memory.stat": "anon 1\ninactive_file 1073741824",
		}, 1.5, limited},
		"v1, in a container": {map[string]string{
			"proc/self/cgroup":                            "4:memory:/docker/x\n2:cpu,cpuacct:/docker/x",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us":  "50000",
			"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us": "100000",
			"sys/fs/cgroup/cpu,cpuacct/cpuacct.usage":     "2000000000",
			"sys/fs/cgroup/memory/memory.limit_in_bytes":  "4294967296",
			"sys/fs/cgroup/memory/memory.usage_in_bytes":  "2147483648",
		}, 0.5, limited},
	} {
		quota, usage := cpuQuota(tree(c.files))
		if memory := limitMemory(tree(c.files), machine); quota != c.quota || memory != c.memory {
			t.Errorf("%s: got %g cores and %+v", name, quota, memory)
		}
		if quota == 0 {
			continue
		}
		if used, ok := usage(); !ok || used != 2*time.Second {
			t.Errorf("%s: it has used %v", name, used)
		}
	}
	if cpus := (CPUs{IDs: []int{0, 2, 4, 6}, Quota: 1.5}); cpus.Threads() != 2 {
		t.Errorf("got %d threads", cpus.Threads())
	}
}

func TestEachLastCacheCountsOnce(t *testing.T) {
	files := map[string]string{}
	for cpu, shared := range map[string]string{"0": "0-1", "1": "0-1", "2": "2-3"} {
		dir := "sys/devices/system/cpu/cpu" + cpu + "/cache/index3/"
		files[dir+"level"], files[dir+"size"], files[dir+"shared_cpu_list"] = "3", "32768K", shared
	}
	if got := LastCache(tree(files)); got != 64*units.MB {
		t.Errorf("got %d", got)
	}
}

func TestPressure(t *testing.T) {
	line := func(avg10 string) string {
		return "some avg10=" + avg10 + " avg60=9.00 avg300=9.00 total=1\nfull avg10=9.00"
	}
	got := ReadPressure(tree(map[string]string{
		"proc/pressure/cpu": line("50.00"), "proc/pressure/memory": line("0.00"), "proc/pressure/io": line("25.00"),
	}))
	if got == nil || *got != (Pressure{CPU: 0.5, IO: 0.25}) || ReadPressure(tree(nil)) != nil {
		t.Errorf("got %+v", got)
	}
}

func TestBatteryAndDisplay(t *testing.T) {
	const supply = "sys/class/power_supply/"
	laptop := func(status, online string) map[string]string {
		return map[string]string{
			supply + "BAT0/type": "Battery", supply + "BAT0/status": status,
			supply + "AC/type": "Mains", supply + "AC/online": online,
		}
	}
	mouse := map[string]string{
		supply + "hid/type": "Battery", supply + "hid/status": "Discharging", supply + "hid/scope": "Device",
	}
	connector := func(status string) fstest.MapFS {
		return tree(map[string]string{"sys/class/drm/card0-DP-1/status": status})
	}
	const pmsetOnBattery = "Now drawing from 'Battery Power'\n -InternalBattery-0 (id=1)\t80%; discharging;"
	for name, c := range map[string][2]bool{
		"unplugged":          {sysfsSaysBattery(tree(laptop("Discharging", "0"))), true},
		"a weak charger":     {sysfsSaysBattery(tree(laptop("Discharging", "1"))), false},
		"a mouse":            {sysfsSaysBattery(tree(mouse)), false},
		"a Mac, unplugged":   {pmsetSaysBattery(pmsetOnBattery), true},
		"a Mac, plugged in":  {pmsetSaysBattery("Now drawing from 'AC Power'\n"), false},
		"a screen":           {sysfsSaysDisplay(connector("connected")), true},
		"an empty connector": {sysfsSaysDisplay(connector("disconnected")), false},
	} {
		if c[0] != c[1] {
			t.Errorf("%s: got %t", name, c[0])
		}
	}
}

func FuzzKernelFiles(f *testing.F) {
	f.Add("some avg10=1.50 avg60=0\nMemTotal: 100 kB\n0::/a\n")
	f.Add("200000 100000")
	f.Fuzz(func(t *testing.T, content string) {
		root := fstest.MapFS{}
		for _, path := range strings.Fields(`proc/meminfo proc/self/cgroup proc/pressure/cpu
			proc/pressure/memory proc/pressure/io sys/fs/cgroup/cpu.max
			sys/fs/cgroup/memory.max sys/fs/cgroup/memory.current sys/devices/system/cpu/cpu0/cache/index3/size`) {
			root[path] = &fstest.MapFile{Data: []byte(content)}
		}
		root["proc/self/cgroup"] = &fstest.MapFile{Data: []byte("0::/\n" + content)}
		if _, err := json.Marshal(ReadPressure(root)); err != nil || !(UsableCPUs(root).Capacity() > 0) {
			t.Error(err, ReadMemory(root), LastCache(root))
		}
	})
}
