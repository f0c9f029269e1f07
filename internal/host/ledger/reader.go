package ledger

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/share"
)

const (
	// maxListed bounds the entries of the ledger's directory that are looked at.
	maxListed = 50_000
	// maxPerUser bounds the directories that are read of one user, who has one for each HECATE_HOME.
	maxPerUser = 4
	maxUsers   = 128
	// relistAfter is the least time between two listings, unless a job is being admitted.
	relistAfter = 500 * time.Millisecond
)

// reader reads the other users' directories.
type reader struct {
	base    *os.File
	entries map[string]*entry
	// listedAt is when the entries were listed, and modified is the time that base had then.
	listedAt, modified time.Time
	// crowding says who has put too much into base.
	crowding []share.Trouble
	names    map[int]string
}

// entry is one directory of another user.
type entry struct {
	name     string
	uid      int
	modified time.Time
	state    cached[share.State]
	plans    cached[share.Plans]
	// usageError is from the last time that its usage was asked for.
	usageError error
}

func newReader(base *os.File) reader {
	return reader{base: base, entries: map[string]*entry{}, names: map[int]string{}}
}

// UserName returns a user's login name.
func (r *reader) UserName(uid int) string {
	if r.names[uid] == "" {
		r.names[uid] = share.PublicName(lookUp(strconv.Itoa(uid)))
	}
	return r.names[uid]
}

func lookUp(uid string) string {
	if found, err := user.LookupId(uid); err == nil {
		return found.Username
	}
	// Without cgo that reads only /etc/passwd, which lacks the users of a directory service.
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if name, err := exec.CommandContext(ctx, "id", "-nu", uid).Output(); err == nil {
		return strings.TrimSpace(string(name))
	}
	return "uid " + uid
}

// list finds the other users' directories, if the ledger's directory may have changed.
func (r *reader) list(now time.Time, urgent bool) {
	const tick = 50 * time.Millisecond // a change this soon after the last may not show in the time
	info, err := r.base.Stat()
	unchanged := err == nil && info.ModTime().Equal(r.modified) && r.listedAt.Sub(r.modified).Abs() > tick
	if err != nil || unchanged || !urgent && now.Sub(r.listedAt) < relistAfter {
		return
	}
	r.listedAt, r.modified, r.crowding = now, info.ModTime(), nil
	_, _ = r.base.Seek(0, 0)
	names, _ := r.base.Readdirnames(maxListed)
	if len(names) == maxListed {
		if last, ok := r.find(names[len(names)-1]); ok {
			r.addCrowding(last.uid, "has so many files in "+r.base.Name()+" that new users of hecate may go unseen")
		}
		names = slices.AppendSeq(names, maps.Keys(r.entries))
	}
	byUser := map[int][]*entry{}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !strings.HasPrefix(name, prefix) {
			continue
		}
		if e, ok := r.find(name); ok && e.uid != os.Getuid() {
			byUser[e.uid] = append(byUser[e.uid], e)
		}
	}
	r.keep(byUser)
}

func (r *reader) find(name string) (*entry, bool) {
	info, err := os.Lstat(r.base.Name() + "/" + name)
	if err != nil {
		return nil, false
	}
	stat, _ := info.Sys().(*syscall.Stat_t)
	e := r.entries[name]
	if e == nil || e.uid != int(stat.Uid) {
		e = &entry{name: name, uid: int(stat.Uid)}
	}
	e.modified = info.ModTime()
	return e, true
}

// keep makes the latest few of each user's directories the ones that are read.
func (r *reader) keep(byUser map[int][]*entry) {
	r.entries = map[string]*entry{}
	for _, uid := range slices.Sorted(maps.Keys(byUser))[:min(len(byUser), maxUsers)] {
		entries := byUser[uid]
		slices.SortFunc(entries, func(a, b *entry) int { return b.modified.Compare(a.modified) })
		if len(entries) > 10*maxPerUser {
			r.addCrowding(uid, "has "+strconv.Itoa(len(entries))+" entries in the ledger, of which only the latest are read")
		}
		for _, e := range entries[:min(len(entries), maxPerUser)] {
			r.entries[e.name] = e
		}
	}
}

func (r *reader) addCrowding(uid int, what string) {
	r.crowding = append(r.crowding, share.Trouble{User: r.UserName(uid), What: what})
}

func (r *reader) sortedEntries() []*entry {
	return slices.SortedFunc(maps.Values(r.entries), func(a, b *entry) int {
		return cmp.Or(a.uid-b.uid, strings.Compare(a.name, b.name))
	})
}

// Others returns what the other users have published, with only the holds that are alive. It skips what it cannot read,
// and says so. urgent makes sure that no new user is missed.
func (r *reader) Others(m share.Machine, now time.Time, urgent bool) (members []share.Member, troubles []share.Trouble) {
	r.list(now, urgent)
	troubles = slices.Clone(r.crowding)
	for _, e := range r.sortedEntries() {
		part, file, err := r.read(e, m, now)
		if path := r.base.Name() + "/" + share.PublicName(e.name) + file; err != nil {
			troubles = append(troubles, share.Trouble{User: part.Name, What: "has " + path + ", which " + describe(err)})
		}
		if last := len(members) - 1; last >= 0 && members[last].UID == part.UID {
			members[last] = merge(members[last], part, now)
		} else {
			members = append(members, part)
		}
	}
	return members, troubles
}

func describe(err error) string {
	if _, fromSystem := errors.AsType[syscall.Errno](err); fromSystem {
		return "cannot be read: " + err.Error()
	}
	return err.Error()
}

// read returns what can be read of one directory, and the first of its files that cannot.
func (r *reader) read(e *entry, m share.Machine, now time.Time) (member share.Member, file string, err error) {
	member = share.Member{UID: e.uid, Name: r.UserName(e.uid)}
	dir, err := openDirectory(r.base, e.name, e.uid)
	if err != nil {
		if errors.Is(err, os.ErrNotExist) || errors.Is(err, os.ErrPermission) && now.Sub(e.modified) < time.Minute {
			err = nil // it is being deleted or made
		}
		return member, "", err
	}
	defer dir.Close()
	if err = readJSON(dir, stateFile, &e.state); err != nil {
		file = "/" + stateFile
	}
	if plansErr := readJSON(dir, plansFile, &e.plans); err == nil && plansErr != nil {
		file, err = "/"+plansFile, plansErr
	}
	member.State, member.Plans = e.state.value.Bounded(m, now), e.plans.value.Bounded(m, now)
	var locksErr error
	if member.Holds, locksErr = alive(dir, member.Holds); err == nil && locksErr != nil {
		file, err = "/"+locksFile, locksErr
	}
	if err == nil && len(member.Bookings) < len(e.plans.value.Bookings) && m.Memory > 0 { // the machine is known
		file, err = "/"+plansFile, errors.New("has a booking that is over a limit, or is for no card here")
	}
	if err == nil && e.usageError != nil {
		file, err = "/"+usageFile, e.usageError
	}
	member.Plans = member.Current(now, nil)
	return member, file, err
}

// alive returns the holds whose keeper or agent has its lock.
func alive(dir directory, holds []share.Hold) (living []share.Hold, _ error) {
	locks, err := openAt(dir.File, locksFile, unix.S_IFREG, dir.uid)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer locks.Close()
	for _, h := range holds {
		var locked bool
		if h.Keeper, locked = lockHolder(locks, KeeperByte(h.ID)); !locked {
			_, locked = lockHolder(locks, 2*h.ID)
		}
		if locked {
			living = append(living, h)
		}
	}
	return living, nil
}

// merge combines two directories of one user.
func merge(a, b share.Member, now time.Time) share.Member {
	a.Recent = share.Recent{Use: a.Recent.With(a.Holds, now).Use + b.Recent.With(b.Holds, now).Use, At: now}
	a.Holds, a.Drain = append(a.Holds, b.Holds...), cmp.Or(a.Drain, b.Drain)
	a.Bookings = append(a.Bookings, b.Bookings...)
	if a.Bookings = a.Bookings[:min(len(a.Bookings), share.MaxBookings)]; len(a.Demands) == 0 {
		a.Demands, a.Standing = b.Demands, b.Standing
	}
	return a
}

// UsedSince returns what each other user has used from a time on, by name.
func (r *reader) UsedSince(since time.Time, m share.Machine, now time.Time) map[string]share.Amount {
	used := map[string]share.Amount{}
	for _, e := range r.sortedEntries() {
		member, _, _ := r.read(e, m, now)
		dir, err := openDirectory(r.base, e.name, e.uid)
		if err != nil {
			continue
		}
		var saved cached[share.Usage]
		e.usageError = readJSON(dir, usageFile, &saved)
		_ = dir.Close()
		usage := saved.value.Bounded(now)
		usage.Add(member.Holds, now)
		used[member.Name] = used[member.Name].Plus(usage.Since(since))
	}
	return used
}
