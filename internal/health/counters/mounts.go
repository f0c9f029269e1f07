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

// answerTime is how long a reading waits for file systems in all.
const answerTime = time.Second

// Mount is a file system that holds people's files.
type Mount struct {
	Path string `cbor:"Path"`
	Type string `cbor:"Type"`
	// HoldsState is set for the one with hecate's state, and so with jobs' files.
	HoldsState bool `cbor:"HoldsState,omitempty"`
	Space
	// ReadOnly is set if it takes no writes, and Turned if it once did, or was mounted to.
	ReadOnly bool `cbor:"ReadOnly,omitempty"`
	Turned   bool `cbor:"Turned,omitempty"`
	// Silent is how long it has left a question unanswered, and Error how it failed one. With either, Space is unknown.
	Silent time.Duration `cbor:"Silent,omitempty"`
	Error  string        `cbor:"Error,omitempty"`
	// Hoard is known only for one that is nearly full.
	Hoard Hoard `cbor:"Hoard,omitzero"`
}

// Hoard is the most that any one job has on a file system.
type Hoard struct {
	Job   job.Identity `cbor:"Job"`
	Bytes int64        `cbor:"Bytes"`
	// Path is set if it is one file that the job is writing. InWorkspace is set if it is the workspace that the job had last.
	Path        string `cbor:"Path,omitempty"`
	InWorkspace bool   `cbor:"InWorkspace,omitempty"`
	// Took is how long measuring it took.
	Took time.Duration `cbor:"-"`
}

// Space is what a file system has used, and what is left to an ordinary user.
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
	return Space{usage.Used, usage.Free, usage.InodesUsed, usage.InodesFree}, nil
}

// notStorage lists the types that hold no files of anyone's, or that are full by design.
var notStorage = strings.Fields(`autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devfs devpts devtmpfs efivarfs erofs fuse.gvfsd-fuse
	fuse.portal fuse.snapfuse fusectl hugetlbfs iso9660 mqueue nfsd nsfs proc pstore ramfs rpc_pipefs securityfs selinuxfs squashfs sysfs tracefs udf`)

func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, "/")+"/")
}

func isStorage(m Mount) bool {
	system := slices.ContainsFunc([]string{"/proc", "/sys", "/dev", "/run", "/snap", "/var/lib/docker", "/var/lib/kubelet"}, func(dir string) bool {
		return within(m.Path, dir) && m.Path != "/dev/shm" && m.Path != "/var/lib/docker" && !within(m.Path, "/run/media")
	})
	return m.HoldsState || !system && !slices.Contains(notStorage, m.Type)
}

var unescape = strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

func (r *Reader) readMounts(into *Reading) error {
	self, err := r.self()
	if err != nil {
		return err
	}
	infos, err := self.MountInfo()
	var all []device
	for _, info := range infos {
		_, asked := info.Options["rw"]
		_, forced := info.SuperOptions["ro"]
		_, emergency := info.SuperOptions["emergency_ro"]
		m := Mount{Path: unescape.Replace(info.MountPoint), Type: info.FSType, ReadOnly: !asked || forced || emergency}
		m.Turned = m.ReadOnly && asked
		all = append(slices.DeleteFunc(all, func(under device) bool { return under.Path == m.Path }), device{m, info.MajorMinorVer})
	}
	into.Mounts = r.examine(all)
	return err
}

// device is a mount with what tells the mounts of one file system apart from others.
type device struct {
	Mount
	id string
}

// examine asks each file system for its space, through the mount that says most about it.
func (r *Reader) examine(all []device) (mounts []Mount) {
	slices.SortStableFunc(all, func(a, b device) int { return len(a.Path) - len(b.Path) })
	for i, d := range slices.Backward(all) {
		if all[i].HoldsState = r.State != "" && within(r.State, d.Path); all[i].HoldsState {
			break
		}
	}
	rank := func(d device) int { return map[bool]int{true: -2}[d.HoldsState] + map[bool]int{true: 1}[d.ReadOnly] }
	slices.SortStableFunc(all, func(a, b device) int { return cmp.Compare(rank(a), rank(b)) })
	seen, patience := map[string]bool{}, time.Now().Add(answerTime)
	for _, d := range all {
		if !isStorage(d.Mount) || seen[d.id] || len(mounts) == mostListed {
			continue
		}
		var err error
		d.Space, d.Silent, err = r.spaces.Ask(d.Path, patience, func() (Space, error) { return r.Statfs(d.Path) })
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			d.Error = err.Error()
		}
		key := d.id + d.Path
		d.Turned, r.writable[key] = d.Turned || d.ReadOnly && r.writable[key], r.writable[key] || !d.ReadOnly
		seen[d.id], mounts = true, append(mounts, d.Mount)
	}
	return mounts
}
