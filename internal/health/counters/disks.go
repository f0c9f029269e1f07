package counters

import (
	"errors"
	"slices"
	"time"

	"github.com/prometheus/procfs/blockdevice"

	"hecate/internal/render/text"
)

// Disk is a whole block device.
type Disk struct {
	Name   string `cbor:"Name"`
	Reads  uint64 `cbor:"Reads"`
	Writes uint64 `cbor:"Writes"`
	// Written is in bytes.
	Written uint64 `cbor:"Written"`
	// Busy is the time in which it had a request; Waited adds up the times of all requests.
	Busy   time.Duration `cbor:"Busy"`
	Waited time.Duration `cbor:"Waited"`
}

// sector is the unit of /proc/diskstats, whatever the device's own.
const sector = 512

// inMemory matches devices that are no disks.
var inMemory = text.NewPattern(`^(loop|ram|zram)\d`)

func (r *Reader) readDisks(into *Reading) error {
	devices, err := blockdevice.NewFS(r.path("proc"), r.path("sys"))
	if err != nil {
		return err
	}
	all, statsErr := devices.ProcDiskstats()
	whole, listErr := devices.SysBlockDevices()
	for _, d := range all {
		if d.ReadIOs+d.WriteIOs > 0 && slices.Contains(whole, d.DeviceName) && !inMemory().MatchString(d.DeviceName) && len(into.Disks) < mostListed {
			into.Disks = append(into.Disks, Disk{
				Name: d.DeviceName, Reads: d.ReadIOs, Writes: d.WriteIOs, Written: d.WriteSectors * sector,
				Busy: time.Duration(d.IOsTotalTicks) * time.Millisecond, Waited: time.Duration(d.ReadTicks+d.WriteTicks) * time.Millisecond,
			})
		}
	}
	if err := errors.Join(statsErr, listErr); err != nil || len(into.Disks) > 0 {
		return err
	}
	return errors.New("it has no local disk")
}
