package counters

import (
	"slices"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/net"
)

// portableProbes are for a system with no /proc, which is macOS. What they leave out shows as not checked.
var portableProbes = []probe{{MountProbe, (*Reader).readPartitions}, {InterfaceProbe, (*Reader).readCounters}}

func (r *Reader) readPartitions(into *Reading) error {
	partitions, err := disk.Partitions(true)
	var all []device
	for _, p := range partitions {
		// The system's own volumes share their space with the one that holds people's files.
		if !within(p.Mountpoint, "/System/Volumes") || p.Mountpoint == "/System/Volumes/Data" {
			all = append(all, device{Mount{Path: p.Mountpoint, Type: p.Fstype, ReadOnly: slices.Contains(p.Opts, "ro")}, p.Device})
		}
	}
	into.Mounts = r.examine(all)
	return err
}

func (*Reader) readCounters(into *Reading) error {
	all, err := net.IOCounters(true)
	for _, c := range all {
		if packets := c.PacketsRecv + c.PacketsSent; packets > 0 && !internal().MatchString(c.Name) && len(into.Interfaces) < mostListed {
			into.Interfaces = append(into.Interfaces, Interface{Name: c.Name, Packets: packets, Drops: c.Dropin + c.Dropout, Errors: c.Errin + c.Errout})
		}
	}
	return err
}
