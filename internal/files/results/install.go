package results

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/files/blob"
)

// delivery is a result that has been downloaded completely, and still has its temporary name.
type delivery struct {
	*Target
	Record
	// dir is the absolute path of the directory that receives the result, and partial that of the temporary file.
	dir, partial string
}

// absolute returns the absolute path of a name in the delivery's directory.
func (d *delivery) absolute(name string) string { return filepath.Join(d.dir, filepath.Base(name)) }

// install renames the result to the wanted name or, if the delivery rule forbids that, to the first alternate name
// that it allows.
func (d *delivery) install(wanted string) (outcome Outcome, err error) {
	name := wanted
	for n := 1; ; n++ {
		stat := blob.Lstat(d.absolute(name))
		local := describe(d.absolute(name), name, stat) // outside the lock, since it reads the whole file
		d.ledger.withLock(true, func(ledger *os.File) {
			if blob.Lstat(d.absolute(name)) == stat { // a file that has changed meanwhile is left alone
				outcome, err = d.tryName(ledger, local, name == wanted)
			}
		})
		if outcome.Path != "" || err != nil {
			return outcome, err
		}
		name = alternateName(wanted, d.Origin, n)
	}
}

// tryName delivers the result under the name of local, if the rule allows that. Otherwise it returns the zero Outcome.
func (d *delivery) tryName(ledger *os.File, local blob.Entry, isWanted bool) (outcome Outcome, err error) {
	record := d.ledger.records[local.Path]
	d.Path = local.Path
	d.At = time.Now()
	decision := keep
	switch {
	case local.Mode == absent:
		decision = replace
	case isWanted || record.Origin == d.Origin:
		decision = d.job.decide(d.Result, local, record)
	}
	switch same := sameContent(local, d.Entry); {
	case decision == keep && !same:
		return Outcome{}, nil
	case decision == keep:
		// The local file already equals the result. Record it as delivered only if --out asked for it; otherwise it
		// stays the user's own file. Never record a symlink, since hecate would then refuse to follow it.
		if d.job.requested(d.Result) && d.Link == "" && !sameContent(local, record.Entry) {
			_ = d.ledger.add(ledger, d.Record)
		}
		return Outcome{Path: local.Path}, nil
	case decision == moveAside && !same:
		outcome.Moved, err = d.moveAside(ledger, record)
		if err != nil {
			return Outcome{}, err
		}
	}
	if d.Link != "" { // record a symlink before it exists, or it could be mistaken for the user's own and followed
		if err := d.ledger.add(ledger, d.Record); err != nil {
			return Outcome{}, fmt.Errorf("cannot record the symlink: %w", err)
		}
	}
	if err := os.Rename(d.partial, d.absolute(local.Path)); err != nil {
		return Outcome{}, err
	}
	_ = d.ledger.add(ledger, d.Record) // if this fails, the next result of this name gets an alternate name
	d.changedDirs[d.dir] = true
	outcome.Path = local.Path
	return outcome, nil
}

// moveAside renames an earlier result to its first free alternate name, and returns its new record.
func (d *delivery) moveAside(ledger *os.File, record Record) (Record, error) {
	name := record.Path
	for n := 1; blob.Lstat(d.absolute(record.Path)).Found(); n++ {
		record.Path = alternateName(name, record.Origin, n)
	}
	if err := os.Rename(d.absolute(name), d.absolute(record.Path)); err != nil {
		return Record{}, err
	}
	_ = d.ledger.add(ledger, record)
	return record, nil
}

// absent is the mode that describe gives a file that does not exist.
const absent = fs.ModeType

// describe returns the entry of the local file at path, including its hash. A file that cannot be read gets
// ModeIrregular, so that it equals no other file.
func describe(path, name string, stat blob.Stat) blob.Entry {
	entry := blob.Entry{Path: name, Mode: stat.Mode}
	var err error
	switch {
	case !stat.Found():
		entry.Mode = absent
	case stat.Mode&fs.ModeSymlink != 0:
		entry.Link, err = os.Readlink(path)
	case stat.Mode.IsRegular():
		entry.Blob, err = digestFile(path)
	}
	if err != nil {
		entry.Mode = fs.ModeIrregular
	}
	return entry
}

func digestFile(path string) (blob.Blob, error) {
	file, err := os.Open(path)
	if err != nil {
		return blob.Blob{}, err
	}
	defer file.Close()
	return blob.Digest(file)
}
