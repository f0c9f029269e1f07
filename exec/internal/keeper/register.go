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

// A register is a file in which a keeper records the start and the result of each of its attempts.
//
// A keeper claims an attempt by making a hard link to the register, beside the attempt's directory. Only one link can
// have that name, so an attempt starts at most once. A link also saves creating a file, which would take longer than
// a tiny task.
type register struct {
	file *os.File
	used int // how many attempts file holds
	// scope is the keeper's cgroup directory, which goes into each claim.
	scope string
}

const (
	// ClaimSuffix is added to the path of an attempt's directory to give the path of its claim.
	ClaimSuffix = ".claim"
	// RegisterPrefix begins the name of a register that is in use. Deleting that name does no harm.
	RegisterPrefix = ".register-"
	// perRegister bounds the attempts in a register, to keep it quick to read.
	perRegister = 64
	// nobody is the claimant of an attempt that must never start.
	nobody = "nobody"
)

// Record is a register's entry for one attempt.
type Record struct {
	// Name is the base name of the attempt's directory.
	Name string `cbor:"Name"`
	// Claimant is the socket of the keeper that started the attempt, and At is when.
	Claimant string    `cbor:"Claimant,omitempty"`
	At       time.Time `cbor:"At,omitzero"`
	// Scope is the directory of the cgroup that holds the keeper and its job, if they have one.
	Scope  string  `cbor:"Scope,omitempty"`
	Result *Result `cbor:"Result,omitempty"`
}

// Begun reports whether the attempt's command may have started.
func (r Record) Begun() bool { return r.Name != "" && r.Claimant != nobody }

// claim reserves the attempt in dir for claimant. It succeeds for only one caller, ever.
func (r *register) claim(dir, claimant string) error {
	if r.file != nil && (r.used >= perRegister || filepath.Dir(r.file.Name()) != filepath.Dir(dir)) {
		r.close()
	}
	if r.file == nil {
		path := filepath.Join(filepath.Dir(dir), RegisterPrefix+statedir.NewID())
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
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
	r.close()
	if errors.Is(err, os.ErrNotExist) { // a clean-up has deleted the register's name
		return r.claim(dir, claimant)
	}
	return err
}

// end records the result of the attempt that was claimed last. Without sync, a power cut may lose the result.
func (r *register) end(dir string, result Result, sync bool) error {
	if err := wire.Write(r.file, Record{Name: filepath.Base(dir), Result: &result}); err != nil {
		r.close() // records after an incomplete one could not be read
		return err
	}
	if !sync {
		return nil
	}
	_ = statedir.Sync(dir) // it exists only if there was output
	return errors.Join(r.file.Sync(), statedir.Sync(filepath.Dir(dir)))
}

func (r *register) close() {
	if r.file != nil {
		_ = r.file.Close()
		_ = os.Remove(r.file.Name())
	}
	r.file = nil
}

// Lookup returns the record of the attempt in dir, or the zero Record if the attempt has not been claimed.
func Lookup(dir string) (found Record) {
	data, err := os.ReadFile(dir + ClaimSuffix)
	if errors.Is(err, os.ErrNotExist) {
		return Record{}
	}
	found.Name = filepath.Base(dir)
	for in := bytes.NewReader(data); ; {
		r, err := wire.Read[Record](in)
		switch {
		case err != nil: // the end of the file, or a record that a power cut left incomplete
			return found
		case r.Name != found.Name:
		case r.Result != nil:
			found.Result = r.Result
		default:
			found = r
		}
	}
}

// PreventStart makes sure that the attempt in dir never starts. It returns false if the attempt has been started.
func PreventStart(dir string) bool {
	var r register
	defer r.close()
	return r.claim(dir, nobody) == nil || Lookup(dir).Claimant == nobody
}

// Conclude records a result for an attempt that no keeper is running. The attempt can never start after that.
func Conclude(dir string, result Result) error {
	PreventStart(dir)
	file, err := os.OpenFile(dir+ClaimSuffix, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(wire.Write(file, Record{Name: filepath.Base(dir), Result: &result}), file.Close())
}
