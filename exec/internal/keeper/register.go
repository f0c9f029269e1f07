package keeper

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"time"

	"hecate/internal/host/statedir"
	"hecate/internal/protocol/wire"
)

// A register is a file in which a keeper notes the start and the result of each of its attempts.
// An attempt is claimed by a hard link to it, beside the attempt's directory. Only one link can
// take that name, which is why an attempt starts at most once; and a task that writes nothing
// costs no new file, which would take longer than the task.
type register struct {
	file *os.File
	used int
	// scope is the keeper's, for its claims.
	scope string
}

const (
	// ClaimSuffix follows the name of an attempt's directory, in that of its claim.
	ClaimSuffix = ".claim"
	// RegisterPrefix begins the name of a register that is in use. Deleting that name does no harm.
	RegisterPrefix = ".register-"
	// perRegister keeps a register quick to read.
	perRegister = 64
	// nobody is the claimant of an attempt that must never start.
	nobody = "nobody"
)

// Record is what a register holds of one attempt.
type Record struct {
	// Name is the last part of its directory's.
	Name string `cbor:"Name"`
	// Claimant is the socket of the keeper that started it, At that time.
	Claimant string    `cbor:"Claimant,omitempty"`
	At       time.Time `cbor:"At,omitzero"`
	// Scope is the directory of the cgroup that holds the keeper and its job, if they have one.
	Scope  string  `cbor:"Scope,omitempty"`
	Result *Result `cbor:"Result,omitempty"`
}

// Begun reports whether its command may have started.
func (r Record) Begun() bool { return r.Name != "" && r.Claimant != nobody }

// claim succeeds for one caller only.
func (r *register) claim(dir, claimant string) error {
	if r.file != nil && (r.used >= perRegister || filepath.Dir(r.file.Name()) != filepath.Dir(dir)) {
		r.close()
	}
	if r.file == nil {
		file, err := os.OpenFile(filepath.Join(filepath.Dir(dir), RegisterPrefix+statedir.NewID()), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		r.file, r.used = file, 0
	}
	r.used++
	err := wire.Write(r.file, Record{Name: filepath.Base(dir), Claimant: claimant, At: time.Now(), Scope: r.scope})
	if err == nil {
		err = os.Link(r.file.Name(), dir+ClaimSuffix)
	}
	if err == nil {
		return nil
	}
	if r.close(); errors.Is(err, os.ErrNotExist) { // its name has been tidied away
		return r.claim(dir, claimant)
	}
	return err
}

// end notes the result of the attempt that was claimed last. Without sync, a power cut may lose it.
func (r *register) end(dir string, result Result, sync bool) error {
	err := wire.Write(r.file, Record{Name: filepath.Base(dir), Result: &result})
	if err != nil {
		r.close() // nothing could be read after a torn record
	} else if sync {
		_ = statedir.Sync(dir) // it exists only if there was output
		err = errors.Join(r.file.Sync(), statedir.Sync(filepath.Dir(dir)))
	}
	return err
}

func (r *register) close() {
	if r.file != nil {
		_, _ = r.file.Close(), os.Remove(r.file.Name())
	}
	r.file = nil
}

// Lookup returns what is known of the attempt in dir: nothing, if it has not been claimed.
func Lookup(dir string) (found Record) {
	data, err := os.ReadFile(dir + ClaimSuffix)
	if errors.Is(err, os.ErrNotExist) {
		return Record{}
	}
	found.Name = filepath.Base(dir)
	for in := bytes.NewReader(data); ; {
		switch r, err := wire.Read[Record](in); {
		case err != nil: // its end, or where a power cut tore it
			return found
		case r.Name != found.Name:
		case r.Result != nil:
			found.Result = r.Result
		default:
			found = r
		}
	}
}

// Forestall makes sure that the attempt in dir never starts. It reports false if that is too late.
func Forestall(dir string) bool {
	var r register
	defer r.close()
	return r.claim(dir, nobody) == nil || Lookup(dir).Claimant == nobody
}

// Conclude gives a result to an attempt that no keeper has, or has any longer. It never starts after that.
func Conclude(dir string, result Result) error {
	Forestall(dir)
	file, err := os.OpenFile(dir+ClaimSuffix, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(wire.Write(file, Record{Name: filepath.Base(dir), Result: &result}), file.Close())
}
