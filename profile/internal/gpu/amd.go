package gpu

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"hecate/internal/render/units"
	"hecate/profile/internal/host"
)

// amd reads the files that the amdgpu driver keeps in sysfs.
type amd struct{ root fs.FS }

func (amd) name() string { return "amdgpu" }
func (amd) close()       {}

func amdDevices(root fs.FS) []string {
	devices, _ := fs.Glob(root, "sys/class/drm/card*/device")
	return slices.DeleteFunc(devices, func(dir string) bool {
		connector := strings.Contains(path.Base(path.Dir(dir)), "-")
		_, amdgpu := host.Number(root, dir+"/mem_info_vram_total")
		return connector || !amdgpu || host.Text(root, dir+"/vendor") != "0x1002"
	})
}

func (a amd) read(context.Context) (cards []Card, _ time.Duration, _ error) {
	for _, dir := range amdDevices(a.root) {
		card := Card{
			UUID: path.Base(path.Dir(dir)), Live: true,
			Name: cmp.Or(host.Text(a.root, dir+"/product_name"), "AMD GPU "+host.Text(a.root, dir+"/device")),
		}
		if id, index := a.computeID(dir); id != "" {
			card.UUID = strconv.Itoa(index) // ROCm knows older cards only by their index
			card.API, card.Processes = ROCm, a.processes(id)
		}
		if id := host.Text(a.root, dir+"/unique_id"); id != "" {
			card.UUID = "GPU-" + id
		}
		card.Total, _ = host.Number(a.root, dir+"/mem_info_vram_total")
		if used, ok := host.Number(a.root, dir+"/mem_info_vram_used"); ok {
			card.Used = &used
		}
		card.Utilisation = optional(host.Text(a.root, dir+"/gpu_busy_percent"), 0.01)
		if sensors, _ := fs.Glob(a.root, dir+"/hwmon/hwmon*/temp1_input"); len(sensors) > 0 {
			card.Celsius = optional(host.Text(a.root, sensors[0]), 0.001)
		}
		if card.Total <= units.GB || a.hasNorthBridge(dir) {
			card.Kind = Integrated
		}
		cards = append(cards, card)
	}
	return cards, 0, nil
}

// hasNorthBridge reports whether the device has a "vddnb" voltage, which amdgpu shows only for an APU.
func (a amd) hasNorthBridge(device string) bool {
	labels, _ := fs.Glob(a.root, device+"/hwmon/hwmon*/in*_label")
	return slices.ContainsFunc(labels, func(file string) bool { return host.Text(a.root, file) == "vddnb" })
}

// computeID returns the card's id in the compute driver and its index among that driver's GPUs.
// The id is empty if the compute driver does not know the card.
func (a amd) computeID(device string) (id string, index int) {
	for number := 0; ; number++ {
		node := "sys/class/kfd/kfd/topology/nodes/" + strconv.Itoa(number)
		if id = host.Text(a.root, node+"/gpu_id"); id == "" {
			return "", 0
		}
		minor, _ := host.Keyed(a.root, node+"/properties", "drm_render_minor")
		if _, err := fs.Stat(a.root, device+"/drm/renderD"+strconv.FormatInt(minor, 10)); err == nil {
			return id, index
		}
		if id != "0" { // a CPU has the id 0
			index++
		}
	}
}

func (a amd) processes(id string) (processes []Process) {
	files, _ := fs.Glob(a.root, "sys/class/kfd/kfd/proc/*/vram_"+id)
	for _, file := range files {
		pid, err := strconv.Atoi(path.Base(path.Dir(file)))
		if memory, _ := host.Number(a.root, file); err == nil && memory > 0 {
			processes = append(processes, Process{PID: pid, Name: host.Text(a.root, "proc/"+strconv.Itoa(pid)+"/comm"), Memory: memory})
		}
	}
	return processes
}
