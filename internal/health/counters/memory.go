package counters

import (
	"cmp"
	"errors"
	"os"
)

// Memory counts what has gone wrong with memory.
type Memory struct {
	// SwappedIn and SwappedOut are in bytes.
	SwappedIn  uint64 `cbor:"SwappedIn"`
	SwappedOut uint64 `cbor:"SwappedOut"`
	OOMKills   uint64 `cbor:"OOMKills"`
	// Corrected and Uncorrected count ECC errors.
	Corrected   uint64 `cbor:"Corrected,omitempty"`
	Uncorrected uint64 `cbor:"Uncorrected,omitempty"`
}

func (r *Reader) readSwap(into *Reading) error {
	in, inErr := r.keyed("proc/vmstat", "pswpin")
	out, outErr := r.keyed("proc/vmstat", "pswpout")
	page := uint64(os.Getpagesize())
	into.Memory.SwappedIn, into.Memory.SwappedOut = in*page, out*page
	return cmp.Or(inErr, outErr)
}

func (r *Reader) readOOM(into *Reading) (err error) {
	into.Memory.OOMKills, err = r.keyed("proc/vmstat", "oom_kill")
	return err
}

func (r *Reader) readECC(into *Reading) error {
	controllers := r.glob("sys/devices/system/edac/mc/mc[0-9]*")
	if len(controllers) == 0 {
		return errors.New("it has no ECC memory, or no EDAC driver")
	}
	for _, dir := range controllers {
		into.Memory.Corrected += r.number(dir + "/ce_count")
		into.Memory.Uncorrected += r.number(dir + "/ue_count")
	}
	return nil
}
