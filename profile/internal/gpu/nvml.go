//go:build linux && cgo

package gpu

import (
	"fmt"
	"math"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"hecate/internal/host/proc"
)

const haveNVML = true

// ServeNVML answers an nvmlChild on stdin and stdout.
func ServeNVML() error {
	initialise := sync.OnceValue(nvml.Init)
	return serve(func() ([]Card, error) {
		if status := initialise(); status != nvml.SUCCESS {
			return nil, fmt.Errorf("cannot start: %s", describeStatus(status))
		}
		return readNVML()
	})
}

// describeStatus returns the text for a status. It avoids nvmlErrorString, which crashes after a failed Init.
func describeStatus(status nvml.Return) string {
	switch status {
	case nvml.ERROR_DRIVER_NOT_LOADED:
		return "the kernel driver is not loaded"
	case nvml.ERROR_LIB_RM_VERSION_MISMATCH:
		return "the library and the kernel driver differ in version; reboot"
	case nvml.ERROR_NO_PERMISSION:
		return "no permission"
	case nvml.ERROR_GPU_IS_LOST:
		return "a card has fallen off the bus"
	case nvml.ERROR_FUNCTION_NOT_FOUND:
		return "the driver is too old"
	default:
		return fmt.Sprintf("error %d", int32(status))
	}
}

// call runs f only if the library has one of the symbols, because calling a missing symbol crashes the process.
func call[T any](f func() (T, nvml.Return), symbols ...string) (T, nvml.Return) {
	for _, symbol := range symbols {
		if nvml.Extensions().LookupSymbol(symbol) == nil {
			return f()
		}
	}
	var none T
	return none, nvml.ERROR_FUNCTION_NOT_FOUND
}

func readNVML() ([]Card, error) {
	count, status := call(nvml.DeviceGetCount, "nvmlDeviceGetCount_v2", "nvmlDeviceGetCount")
	if status != nvml.SUCCESS {
		return nil, fmt.Errorf("cannot count the cards: %s", describeStatus(status))
	}
	driver, _ := call(nvml.SystemGetDriverVersion, "nvmlSystemGetDriverVersion")
	var cards []Card
	for index := range count {
		device, uuid, status := openDevice(index)
		if status != nvml.SUCCESS {
			return nil, fmt.Errorf("cannot open card %d: %s", index, describeStatus(status))
		}
		card := Card{UUID: uuid, Name: "NVIDIA GPU", API: CUDA, Driver: driver, Live: true}
		readDevice(device, &card)
		if inMIGMode(device) {
			cards = append(cards, card.withMIGInstances(readInstances(device, card))...)
		} else {
			cards = append(cards, card)
		}
	}
	return cards, nil
}

func openDevice(index int) (device nvml.Device, uuid string, status nvml.Return) {
	open := func() (nvml.Device, nvml.Return) { return nvml.DeviceGetHandleByIndex(index) }
	device, status = call(open, "nvmlDeviceGetHandleByIndex_v2", "nvmlDeviceGetHandleByIndex")
	if status != nvml.SUCCESS {
		return nil, "", status
	}
	uuid, status = call(device.GetUUID, "nvmlDeviceGetUUID")
	return device, uuid, status
}

func inMIGMode(device nvml.Device) bool {
	current, status := call(func() (int, nvml.Return) {
		current, _, status := device.GetMigMode()
		return current, status
	}, "nvmlDeviceGetMigMode")
	return status == nvml.SUCCESS && current == nvml.DEVICE_MIG_ENABLE
}

func readInstances(device nvml.Device, parent Card) (instances []Card) {
	count, _ := call(device.GetMaxMigDeviceCount, "nvmlDeviceGetMaxMigDeviceCount")
	for index := range count {
		open := func() (nvml.Device, nvml.Return) { return device.GetMigDeviceHandleByIndex(index) }
		handle, status := call(open, "nvmlDeviceGetMigDeviceHandleByIndex")
		if status != nvml.SUCCESS { // no instance has this index
			continue
		}
		if uuid, status := call(handle.GetUUID, "nvmlDeviceGetUUID"); status == nvml.SUCCESS {
			instance := parent.instance(uuid)
			readDevice(handle, &instance)
			instances = append(instances, instance)
		}
	}
	return instances
}

// readDevice fills in the fields of card that the device supports.
func readDevice(device nvml.Device, card *Card) {
	if name, status := call(device.GetName, "nvmlDeviceGetName"); status == nvml.SUCCESS {
		card.Name = nvidiaName(name)
	}
	if memory, status := call(device.GetMemoryInfo, "nvmlDeviceGetMemoryInfo"); status == nvml.SUCCESS {
		card.Total, card.Used = int64(memory.Total), new(int64(memory.Used))
	}
	if rates, status := call(device.GetUtilizationRates, "nvmlDeviceGetUtilizationRates"); status == nvml.SUCCESS {
		card.Utilisation = new(float64(rates.Gpu) / 100)
	}
	temperature := func() (uint32, nvml.Return) { return device.GetTemperature(nvml.TEMPERATURE_GPU) }
	if celsius, status := call(temperature, "nvmlDeviceGetTemperature"); status == nvml.SUCCESS {
		card.Celsius = new(float64(celsius))
	}
	reasons, status := call(device.GetCurrentClocksEventReasons, "nvmlDeviceGetCurrentClocksEventReasons")
	if status != nvml.SUCCESS {
		reasons, status = call(device.GetCurrentClocksThrottleReasons, "nvmlDeviceGetCurrentClocksThrottleReasons")
	}
	if status == nvml.SUCCESS {
		card.Throttles = throttles(reasons)
	}
	eccErrors := func() (uint64, nvml.Return) {
		return device.GetTotalEccErrors(nvml.MEMORY_ERROR_TYPE_UNCORRECTED, nvml.VOLATILE_ECC)
	}
	if count, status := call(eccErrors, "nvmlDeviceGetTotalEccErrors"); status == nvml.SUCCESS {
		card.Uncorrected = count
	}
	card.Processes = readProcesses(device)
}

func readProcesses(device nvml.Device) (processes []Process) {
	const symbol = "nvmlDeviceGetComputeRunningProcesses"
	infos, _ := call(device.GetComputeRunningProcesses, symbol+"_v3", symbol+"_v2", symbol)
	for _, info := range infos {
		running, _ := proc.Get(int(info.Pid))
		process := Process{PID: int(info.Pid), Name: running.Name}
		if info.UsedGpuMemory != math.MaxUint64 { // NVML's value for "not available"
			process.Memory = int64(info.UsedGpuMemory)
		}
		processes = append(processes, process)
	}
	return processes
}
