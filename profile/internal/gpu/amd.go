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

const amdVendorID = "0x1002"

// amd reads the files that the amdgpu driver keeps in sysfs.
type amd struct{ root fs.FS }

func (amd) name() string { return "amdgpu" }
func (amd) close()       {}

// amdDevices returns the sysfs directory of each card that amdgpu drives.
func amdDevices(root fs.FS) []string {
	devices, _ := fs.Glob(root, "sys/class/drm/card*/device")
	return slices.DeleteFunc(devices, func(dir string) bool {
		connector := strings.Contains(path.Base(path.Dir(dir)), "-")
		_, amdgpu := host.Number(root, dir+"/mem_info_vram_total")
		return connector || !amdgpu || host.Text(root, dir+"/vendor") != amdVendorID
	})
}

func (a amd) read(context.Context) ([]Card, time.Duration, error) {
	var cards []Card
	for _, device := range amdDevices(a.root) {
		cards = append(cards, a.readCard(device))
	}
	return cards, 0, nil
}

func (a amd) readCard(device string) Card {
	attribute := func(name string) string { return host.Text(a.root, device+"/"+name) }
	card := Card{
		UUID: path.Base(path.Dir(device)),
		Name: cmp.Or(attribute("product_name"), "AMD GPU "+attribute("device")),
		Live: true,
	}
	if id, index := a.computeID(device); id != "" {
		card.UUID = strconv.Itoa(index) // ROCm identifies a card without a unique_id by its index
		card.API = ROCm
		card.Processes = a.processes(id)
	}
	if id := attribute("unique_id"); id != "" {
		card.UUID = "GPU-" + id
	}
	card.Total, _ = host.Number(a.root, device+"/mem_info_vram_total")
	if used, ok := host.Number(a.root, device+"/mem_info_vram_used"); ok {
		card.Used = &used
	}
	card.Utilisation = parseScaled(attribute("gpu_busy_percent"), 0.01)
	if sensors, _ := fs.Glob(a.root, device+"/hwmon/hwmon*/temp1_input"); len(sensors) > 0 {
		card.Celsius = parseScaled(host.Text(a.root, sensors[0]), 0.001)
	}
	if card.Total <= units.GB || a.hasNorthBridge(device) {
		card.Kind = Integrated
	}
	return card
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
		id = host.Text(a.root, node+"/gpu_id")
		if id == "" {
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
			name := host.Text(a.root, "proc/"+strconv.Itoa(pid)+"/comm")
			processes = append(processes, Process{PID: pid, Name: name, Memory: memory})
		}
	}
	return processes
}
