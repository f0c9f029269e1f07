package counters

import (
	"errors"
	"os"
)

// Memory counts swapping, OOM kills and ECC errors.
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
	in, err := r.readField("proc/vmstat", "pswpin")
	if err != nil {
		return err
	}
	out, err := r.readField("proc/vmstat", "pswpout")
	if err != nil {
		return err
	}
	page := uint64(os.Getpagesize())
	into.Memory.SwappedIn, into.Memory.SwappedOut = in*page, out*page
	return nil
}

func (r *Reader) readOOM(into *Reading) (err error) {
	into.Memory.OOMKills, err = r.readField("proc/vmstat", "oom_kill")
	return err
}

func (r *Reader) readECC(into *Reading) error {
	controllers := r.glob("sys/devices/system/edac/mc/mc[0-9]*")
	if len(controllers) == 0 {
		return errors.New("it has no ECC memory, or no EDAC driver")
	}
	for _, dir := range controllers {
		into.Memory.Corrected += r.readNumber(dir + "/ce_count")
		into.Memory.Uncorrected += r.readNumber(dir + "/ue_count")
	}
	return nil
}
