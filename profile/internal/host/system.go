package host

import (
	"context"
	"io/fs"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"golang.org/x/sys/unix"
)

// Kernel returns the kernel's release.
func Kernel() string {
	var name unix.Utsname
	_ = unix.Uname(&name) // leaves it empty on failure
	return unix.ByteSliceToString(name.Release[:])
}

// CPUModel returns the processor's name, or "".
var CPUModel = sync.OnceValue(func() string {
	if info, err := cpu.Info(); err == nil && len(info) > 0 {
		return strings.Join(strings.Fields(info[0].ModelName), " ")
	}
	return ""
})

// HasDisplay reports whether a screen is plugged in or, on macOS, whether
// a user is logged in at the console.
func HasDisplay(root fs.FS) bool {
	if runtime.GOOS == "darwin" {
		info, err := fs.Stat(root, "dev/console")
		if err != nil {
			return false
		}
		stat, ok := info.Sys().(*syscall.Stat_t)
		return ok && stat.Uid != 0
	}
	return sysfsSaysDisplay(root)
}

func sysfsSaysDisplay(root fs.FS) bool {
	connectors, _ := fs.Glob(root, "sys/class/drm/card*-*/status")
	return slices.ContainsFunc(connectors, func(path string) bool { return Text(root, path) == "connected" })
}

// OnBattery reports whether the machine is unplugged.
func OnBattery(root fs.FS) bool {
	if runtime.GOOS == "darwin" {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		out, _ := exec.CommandContext(ctx, "/usr/bin/pmset", "-g", "batt").Output()
		return pmsetSaysBattery(string(out))
	}
	return sysfsSaysBattery(root)
}

func pmsetSaysBattery(out string) bool { return strings.Contains(out, "drawing from 'Battery Power'") }

func sysfsSaysBattery(root fs.FS) bool {
	supplies, _ := fs.Glob(root, "sys/class/power_supply/*")
	discharging := false
	for _, dir := range supplies {
		switch {
		case Text(root, dir+"/scope") == "Device": // a peripheral, such as a wireless mouse
		case Text(root, dir+"/type") == "Battery":
			discharging = discharging || Text(root, dir+"/status") == "Discharging"
		case Text(root, dir+"/online") == "1":
			return false
		}
	}
	return discharging
}
