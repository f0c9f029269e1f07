package gpu

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"hecate/internal/render/units"
	"hecate/profile/internal/host"
)

// summary writes out every field of some cards, with "?" for one that is not known.
func summary(cards []Card) string {
	var lines []string
	for _, c := range cards {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %q %s live=%t %s of %d util=%s temp=%s %v %v ecc=%d %s",
			c.UUID, c.Name, c.API, c.Live, orUnknown(c.Used), c.Total, orUnknown(c.Utilisation), orUnknown(c.Celsius),
			c.Throttles, c.Processes, c.Uncorrected, c.Kind)))
	}
	return strings.Join(lines, "\n")
}

func orUnknown[T int64 | float64](value *T) string {
	if value == nil {
		return "?"
	}
	return fmt.Sprint(*value)
}

func expectCards(t *testing.T, cards []Card, err error, want ...string) {
	t.Helper()
	if got := summary(cards); err != nil || got != strings.Join(want, "\n") {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, strings.Join(want, "\n"))
	}
}

func TestNvidiaSMI(t *testing.T) {
	cards, err := parseSMI(`WARNING: infoROM is corrupted at gpu 0000:01:00.0
GPU-aa, 10240, 1, 97, 83, 0x0000000000000064, 2, 550.54, NVIDIA GeForce RTX 3080
GPU-bb, 10240, 2, 0, 31, 0x0000000000000001, [N/A], 550.54, NVIDIA GeForce RTX 3080
GPU-cc, [N/A], [N/A], [Not Supported], [N/A], [Unknown Error], [N/A], 550.54, Orin, 32GB
`, "GPU-aa, 412, 1, /usr/bin/python3\nGPU-cc, [N/A], [N/A], [Not Found]\n")
	expectCards(t, cards, err,
		`GPU-aa "RTX 3080" cuda live=true 1048576 of 10737418240 util=0.97 temp=83 `+
			`[power cap thermal] [{412 python3 1048576  false}] ecc=2`,
		`GPU-bb "RTX 3080" cuda live=true 2097152 of 10737418240 util=0 temp=31 [] [] ecc=0`,
		`GPU-cc "Orin, 32GB" cuda live=true ? of 0 util=? temp=? [] [{0  0  false}] ecc=0`)
	if names := Names(cards); names != "2x RTX 3080 + Orin, 32GB" {
		t.Errorf("got %q", names)
	}
	if _, err := parseSMI("Failed to initialize NVML: Unknown Error\n", ""); err == nil {
		t.Error("an error message read as no cards")
	}
}

func TestNvidiaSMIOffersMIGInstancesAsCards(t *testing.T) {
	const listing = `GPU 0: NVIDIA A100-SXM4-40GB (UUID: GPU-aa)
  MIG 3g.20gb     Device  0: (UUID: MIG-big)
  MIG 1g.5gb      Device  1: (UUID: MIG-small)
GPU 1: NVIDIA A100-SXM4-40GB (UUID: GPU-bb)
`
	const report = `<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
<gpu id="00000000:07:00.0"><uuid>GPU-aa</uuid><mig_mode><current_mig>Enabled</current_mig></mig_mode>
 <mig_devices>
  <mig_device><index>0</index><gpu_instance_id>2</gpu_instance_id><compute_instance_id>0</compute_instance_id>
   <fb_memory_usage><total>19968 MiB</total><used>1 MiB</used></fb_memory_usage></mig_device>
  <mig_device><index>1</index><gpu_instance_id>9</gpu_instance_id><compute_instance_id>0</compute_instance_id>
   <fb_memory_usage><total>4864 MiB</total><used>2 MiB</used></fb_memory_usage></mig_device>
 </mig_devices>
 <processes><process_info><gpu_instance_id>9</gpu_instance_id><compute_instance_id>0</compute_instance_id>
  <pid>412</pid><process_name>/usr/bin/python3</process_name><used_memory>2 MiB</used_memory></process_info></processes>
</gpu>
<gpu id="00000000:0F:00.0"><uuid>GPU-bb</uuid><mig_mode><current_mig>Disabled</current_mig></mig_mode>
 <mig_devices>None</mig_devices></gpu>
</nvidia_smi_log>`
	whole := []Card{
		{UUID: "GPU-aa", Name: "A100", API: CUDA, Celsius: new(40.0)},
		{UUID: "GPU-bb", Name: "A100", API: CUDA, Live: true},
	}
	cards, err := parseMIG(whole, report, listing)
	expectCards(t, cards, err,
		`MIG-big "A100 MIG 3g.20gb" cuda live=true 1048576 of 20937965568 util=? temp=40 [] [] ecc=0 mig`,
		`MIG-small "A100 MIG 1g.5gb" cuda live=true 2097152 of 5100273664 util=? temp=40 `+
			`[] [{412 python3 2097152  false}] ecc=0 mig`,
		`GPU-bb "A100" cuda live=true ? of 0 util=? temp=? [] [] ecc=0`)
}

func TestAMD(t *testing.T) {
	root := fstest.MapFS{}
	for path, content := range map[string]string{
		"drm/card0/device/vendor": "0x8086",
		"drm/card1/device/vendor": "0x1002", "drm/card1/device/product_name": "Radeon RX 7900 XTX",
		"drm/card1/device/unique_id":           "9a2f",
		"drm/card1/device/mem_info_vram_total": "25753026560", "drm/card1/device/mem_info_vram_used": "4096",
		"drm/card1/device/gpu_busy_percent": "50", "drm/card1/device/hwmon/hwmon3/temp1_input": "64000",
		"drm/card1/device/drm/renderD129/dev": "226:129",
		"drm/card2/device/vendor":             "0x1002", "drm/card2/device/device": "0x164e",
		"drm/card2/device/mem_info_vram_total": "536870912",
		"kfd/kfd/topology/nodes/0/properties":  "cpu_cores_count 16\ndrm_render_minor 0",
		"kfd/kfd/topology/nodes/0/gpu_id":      "0",
		"kfd/kfd/topology/nodes/1/properties":  "simd_count 192\ndrm_render_minor 129",
		"kfd/kfd/topology/nodes/1/gpu_id":      "7001",
		"drm/card3/device/vendor":              "0x1002", "drm/card3/device/device": "0x1586",
		"drm/card3/device/mem_info_vram_total":    "68719476736",
		"drm/card3/device/hwmon/hwmon4/in1_label": "vddnb", "drm/card3/device/drm/renderD130/dev": "226:130",
		"kfd/kfd/topology/nodes/2/properties": "drm_render_minor 130", "kfd/kfd/topology/nodes/2/gpu_id": "7002",
		"kfd/kfd/proc/88/vram_7001": "2048", "kfd/kfd/proc/89/vram_7001": "0",
	} {
		root["sys/class/"+path] = &fstest.MapFile{Data: []byte(content + "\n")}
	}
	root["proc/88/comm"] = &fstest.MapFile{Data: []byte("llama\n")}
	cards, _, err := amd{root}.read(t.Context())
	expectCards(t, cards, err,
		`GPU-9a2f "Radeon RX 7900 XTX" rocm live=true 4096 of 25753026560 util=0.5 temp=64 `+
			`[] [{88 llama 2048  false}] ecc=0`,
		`card2 "AMD GPU 0x164e"  live=true ? of 536870912 util=? temp=? [] [] ecc=0 integrated`,
		`1 "AMD GPU 0x1586" rocm live=true ? of 68719476736 util=? temp=? [] [] ecc=0 integrated`)
}

func TestApple(t *testing.T) {
	const ioreg = `+-o AGXAcceleratorG14X  <class AGXAcceleratorG14X, id 0x100000abc, registered, matched, active>
    {
      "PerformanceStatistics" = {"Tiler Utilization %"=3,"Device Utilization %"=25,"In use system memory"=1048576}
      "model" = "Apple M2 Pro"
      "gpu-core-count" = 19
    }`
	cards, err := parseIoreg(ioreg, host.Memory{Total: 16 * units.GB, Available: 15 * units.GB})
	expectCards(t, cards, err,
		`apple-gpu "Apple M2 Pro 19-core" metal live=true 1073741824 of 17179869184 util=0.25 temp=? [] [] ecc=0`)
	if !cards[0].Unified {
		t.Error("its memory is not marked as unified")
	}
}

func TestForeignUseOfACard(t *testing.T) {
	var users Users
	foreign := func(load float64, held bool, own map[int]bool, processes ...Process) string {
		cards := []Card{{UUID: "a", Utilisation: &load, Processes: processes}}
		return users.Attribute(cards, own, map[string]bool{"a": held})[0].Foreign
	}
	const unseen = "something unseen, at 90%"
	trainer := Process{PID: 7, Name: "train.py"}
	for step, c := range [][2]string{
		{foreign(0.9, false, nil), unseen}, // busy when first seen
		{foreign(0.1, false, nil), ""},
		{foreign(0.9, false, nil), ""}, // a desktop's animation
		{foreign(0.9, false, nil), ""},
		{foreign(0.9, false, nil), unseen},
		{foreign(0, false, nil, trainer), "train.py, pid 7"},
		{foreign(0.9, true, map[int]bool{7: true}, trainer), ""},
		{foreign(0.9, false, nil, trainer), ""}, // a reading from before that job ended
		{foreign(0, false, nil, Process{PID: 8, Name: "streamer", Memory: 53 * units.MB}), ""},
		{foreign(0, false, nil, Process{PID: 9, Name: "gnome-remote-de", Memory: 260 * units.MB}), ""},
		{foreign(0, false, nil, Process{PID: 10, Name: "python", Memory: 260 * units.MB}), "python, pid 10"},
		{foreign(0.9, false, nil) + foreign(0.9, false, nil), ""},
		{foreign(0.9, false, nil, Process{PID: 8, Name: "miner", Memory: 53 * units.MB}), "miner, pid 8, at 90%"},
	} {
		if c[0] != c[1] {
			t.Errorf("step %d: got %q, want %q", step, c[0], c[1])
		}
	}
}

// fake is a driver whose reads hang while hangs is set.
type fake struct {
	uuid  string
	hangs *atomic.Bool
}

func (f fake) name() string { return f.uuid }
func (fake) close()         {}

func (f fake) read(ctx context.Context) ([]Card, time.Duration, error) {
	if f.hangs.Load() {
		<-ctx.Done()
		return nil, 0, errNoAnswer
	}
	return []Card{{UUID: f.uuid, Live: true, Utilisation: new(0.0)}}, 0, nil
}

func TestAHungDriverIsStaleAndDoesNotBlockOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hangs atomic.Bool
		m := newMonitor(fake{"a", &hangs}, fake{"b", new(atomic.Bool)})
		defer m.Close()
		pollFor := func(length time.Duration) (reading Reading) {
			for begin := time.Now(); time.Since(begin) < length; time.Sleep(2 * time.Second) {
				reading = m.Poll(500*time.Millisecond, false)
			}
			return reading
		}
		pollFor(time.Second)
		hangs.Store(true)
		for range 10 {
			r := pollFor(6 * time.Second)
			stale := !r.Cards[0].Live && r.Cards[0].Utilisation == nil
			if r.Error != "a: the driver does not answer" || !stale || !r.Cards[1].Live {
				t.Fatalf("got %q and\n%s", r.Error, summary(r.Cards))
			}
		}
		hangs.Store(false)
		if r := pollFor(30 * time.Second); r.Error != "" || !r.Cards[0].Live {
			t.Errorf("after it recovered: %+v", r)
		}
	})
}

func FuzzDriverOutput(f *testing.F) {
	f.Add("GPU-a, RTX 3080, 10240, 100, 97, 0x0, 0, 550.1", "GPU-a, 42, python, 9000")
	f.Add(`"model" = "Apple M2" "Device Utilization %"=7 "In use system memory"=1000`, "")
	f.Fuzz(func(t *testing.T, cards, processes string) {
		nvidia, _ := parseSMI(cards, processes)
		apple, _ := parseIoreg(cards, host.Memory{Total: 1 << 30})
		if _, err := json.Marshal(append(nvidia, apple...)); err != nil { // JSON cannot encode NaN or infinity
			t.Error(err)
		}
	})
}
