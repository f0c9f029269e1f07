package counters

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/disk"

	"hecate/internal/job"
)

// fileSystemTimeout is the total time that a probe waits for file systems to answer.
const fileSystemTimeout = time.Second

// Mount is a mounted file system that can hold users' files.
type Mount struct {
	Path string `cbor:"Path"`
	Type string `cbor:"Type"`
	// HoldsState is set for the mount that holds hecate's state directory, and therefore the files of its jobs.
	HoldsState bool `cbor:"HoldsState,omitempty"`
	// Space is unknown if HungFor or Error is set.
	Space
	ReadOnly bool `cbor:"ReadOnly,omitempty"`
	// BecameReadOnly is set for a read-only mount that was mounted read-write or was writable in an earlier reading.
	BecameReadOnly bool `cbor:"Turned,omitempty"`
	// HungFor is how long a statfs call has been waiting for an answer, or zero.
	HungFor time.Duration `cbor:"Silent,omitempty"`
	// Error is the error that statfs returned, or is empty.
	Error string `cbor:"Error,omitempty"`
	// TopJob is the job that uses the most space. The agent sets it only for a mount that is nearly full.
	TopJob JobUsage `cbor:"Hoard,omitzero"`
}

// JobUsage is the space that one job uses on a file system.
type JobUsage struct {
	Job   job.Identity `cbor:"Job"`
	Bytes int64        `cbor:"Bytes"`
	// Path is set if Bytes is the size of one file that the job is writing.
	Path string `cbor:"Path,omitempty"`
	// InWorkspace is set if Bytes is the size of a workspace that this job was the last to use.
	InWorkspace bool `cbor:"InWorkspace,omitempty"`
	// Took is how long the measurement took.
	Took time.Duration `cbor:"-"`
}

// Space is a file system's usage. Free excludes the space that is reserved for root.
type Space struct {
	Used       uint64 `cbor:"Used"`
	Free       uint64 `cbor:"Free"`
	InodesUsed uint64 `cbor:"InodesUsed"`
	InodesFree uint64 `cbor:"InodesFree"`
}

func statfs(path string) (Space, error) {
	usage, err := disk.Usage(path)
	if err != nil {
		return Space{}, err
	}
	return Space{Used: usage.Used, Free: usage.Free, InodesUsed: usage.InodesUsed, InodesFree: usage.InodesFree}, nil
}

// ignoredTypes lists the file system types that hold no user files, or that are always full.
var ignoredTypes = strings.Fields(`autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devfs devpts devtmpfs
	efivarfs erofs fuse.gvfsd-fuse fuse.portal fuse.snapfuse fusectl hugetlbfs iso9660 mqueue nfsd nsfs proc pstore
	ramfs rpc_pipefs securityfs selinuxfs squashfs sysfs tracefs udf`)

// systemDirs lists the directories whose mounts belong to the system. isSystemPath has the exceptions.
var systemDirs = []string{"/proc", "/sys", "/dev", "/run", "/snap", "/var/lib/docker", "/var/lib/kubelet"}

func isSystemPath(path string) bool {
	if path == "/dev/shm" || path == "/var/lib/docker" || within(path, "/run/media") {
		return false
	}
	return slices.ContainsFunc(systemDirs, func(dir string) bool { return within(path, dir) })
}

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

// mountEntry is a line of the mount table.
type mountEntry struct {
	Mount
	// device is the same for all mounts of one file system.
	device string
}

// monitored reports whether the mount belongs in a reading.
func (m mountEntry) monitored() bool {
	return m.HoldsState || !isSystemPath(m.Path) && !slices.Contains(ignoredTypes, m.Type)
}

// rank orders the mounts of one file system. The one with the lowest rank represents it.
func (m mountEntry) rank() int {
	switch {
	case m.HoldsState:
		return 0
	case !m.ReadOnly:
		return 1
	}
	return 2
}

// mountPathEscapes decodes a path in /proc/self/mountinfo or mountstats.
var mountPathEscapes = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func (r *Reader) readMounts(into *Reading) error {
	self, err := r.procSelf()
	if err != nil {
		return err
	}
	infos, err := self.MountInfo()
	var table []mountEntry
	for _, info := range infos {
		_, mountedRW := info.Options["rw"]
		_, superblockRO := info.SuperOptions["ro"]
		_, emergencyRO := info.SuperOptions["emergency_ro"]
		m := Mount{Path: mountPathEscapes.Replace(info.MountPoint), Type: info.FSType}
		m.ReadOnly = !mountedRW || superblockRO || emergencyRO
		m.BecameReadOnly = m.ReadOnly && mountedRW
		// A mount hides an earlier one at the same path.
		table = slices.DeleteFunc(table, func(earlier mountEntry) bool { return earlier.Path == m.Path })
		table = append(table, mountEntry{m, info.MajorMinorVer})
	}
	into.Mounts = r.measureMounts(table)
	return err
}

// measureMounts returns one mount for each monitored file system, with its usage. It prefers the mount that holds the
// state directory, then a writable one, then the one with the shortest path.
func (r *Reader) measureMounts(table []mountEntry) (mounts []Mount) {
	slices.SortStableFunc(table, func(a, b mountEntry) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	for i, m := range slices.Backward(table) {
		if r.State != "" && within(r.State, m.Path) {
			table[i].HoldsState = true
			break
		}
	}
	slices.SortStableFunc(table, func(a, b mountEntry) int { return cmp.Compare(a.rank(), b.rank()) })

	deadline := time.Now().Add(fileSystemTimeout)
	measured := map[string]bool{} // by device
	for _, entry := range table {
		if !entry.monitored() || measured[entry.device] || len(mounts) == maxListed {
			continue
		}
		if m, ok := r.measureMount(entry, deadline); ok {
			measured[entry.device] = true
			mounts = append(mounts, m)
		}
	}
	return mounts
}

// measureMount returns false for a mount that this user cannot access or that has gone.
func (r *Reader) measureMount(entry mountEntry, deadline time.Time) (Mount, bool) {
	m := entry.Mount
	var err error
	m.Space, m.HungFor, err = r.statfsCalls.Ask(m.Path, deadline, func() (Space, error) { return r.Statfs(entry.Path) })
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
		return Mount{}, false
	}
	if err != nil {
		m.Error = err.Error()
	}
	key := entry.device + m.Path
	if !m.ReadOnly {
		r.wasWritable[key] = true
	} else if r.wasWritable[key] {
		m.BecameReadOnly = true
	}
	return m, true
}
