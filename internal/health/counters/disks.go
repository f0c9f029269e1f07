package counters

import (
	"errors"
	"slices"
	"time"

	"github.com/prometheus/procfs/blockdevice"

	"hecate/internal/render/text"
)

// Disk holds the counters of a whole block device, not of a partition.
type Disk struct {
	Name   string `cbor:"Name"`
	Reads  uint64 `cbor:"Reads"`
	Writes uint64 `cbor:"Writes"`
	// Written is in bytes.
	Written uint64 `cbor:"Written"`
	// Busy is the time in which at least one request was in flight.
	Busy time.Duration `cbor:"Busy"`
	// Waited is the sum of the latencies of all requests.
	Waited time.Duration `cbor:"Waited"`
}

// sectorSize is the unit of /proc/diskstats, whatever the device's own sector size.
const sectorSize = 512

// virtualDisk matches block devices that are not physical disks.
var virtualDisk = text.NewPattern(`^(loop|ram|zram)\d`)

func (r *Reader) readDisks(into *Reading) error {
	devices, err := blockdevice.NewFS(r.path("proc"), r.path("sys"))
	if err != nil {
		return err
	}
	all, statsErr := devices.ProcDiskstats()
	wholeDisks, listErr := devices.SysBlockDevices()
	for _, d := range all {
		physical := slices.Contains(wholeDisks, d.DeviceName) && !virtualDisk().MatchString(d.DeviceName)
		if !physical || d.ReadIOs+d.WriteIOs == 0 || len(into.Disks) == maxListed {
			continue
		}
		into.Disks = append(into.Disks, Disk{
			Name:    d.DeviceName,
			Reads:   d.ReadIOs,
			Writes:  d.WriteIOs,
			Written: d.WriteSectors * sectorSize,
			Busy:    time.Duration(d.IOsTotalTicks) * time.Millisecond,
			Waited:  time.Duration(d.ReadTicks+d.WriteTicks) * time.Millisecond,
		})
	}
	if err := errors.Join(statsErr, listErr); err != nil {
		return err
	}
	if len(into.Disks) == 0 {
		return errors.New("it has no local disk")
	}
	return nil
}
