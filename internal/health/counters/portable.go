package counters

import (
	"slices"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/net"
)

// portableProbes run on a system without /proc, that is, on macOS. Checks that need other probes show as not checked.
var portableProbes = []probe{
	{MountProbe, (*Reader).readPortableMounts},
	{InterfaceProbe, (*Reader).readPortableInterfaces},
}

func (r *Reader) readPortableMounts(into *Reading) error {
	partitions, err := disk.Partitions(true)
	var table []mountEntry
	for _, p := range partitions {
		// The system volumes share their space with the data volume.
		if within(p.Mountpoint, "/System/Volumes") && p.Mountpoint != "/System/Volumes/Data" {
			continue
		}
		m := Mount{Path: p.Mountpoint, Type: p.Fstype, ReadOnly: slices.Contains(p.Opts, "ro")}
		table = append(table, mountEntry{m, p.Device})
	}
	into.Mounts = r.measureMounts(table)
	return err
}

func (*Reader) readPortableInterfaces(into *Reading) error {
	all, err := net.IOCounters(true)
	for _, c := range all {
		if packets := c.PacketsRecv + c.PacketsSent; into.wantsInterface(c.Name, packets) {
			into.Interfaces = append(into.Interfaces, Interface{
				Name: c.Name, Packets: packets, Drops: c.Dropin + c.Dropout, Errors: c.Errin + c.Errout,
				Down: isDown(c.Name),
			})
		}
	}
	return err
}
