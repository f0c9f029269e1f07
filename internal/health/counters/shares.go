package counters

import (
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
)

// Share counts this client's calls to an NFS or Lustre file system.
type Share struct {
	// Name is the path of an NFS mount, or the name of a Lustre file system.
	Name   string `cbor:"Name"`
	Lustre bool   `cbor:"Lustre,omitempty"`
	// Metadata counts the calls that transfer no file data.
	Metadata uint64 `cbor:"Metadata"`
	// Resent counts the calls that timed out.
	Resent uint64 `cbor:"Resent"`
}

// nonMetadataOps lists the NFS operations that transfer file data or that concern no file.
var nonMetadataOps = strings.Fields("NULL READ READ_PLUS WRITE COMMIT COPY SEQUENCE RENEW")

func (r *Reader) readShares(into *Reading) error {
	self, err := r.procSelf()
	if err != nil {
		return err
	}
	mounts, err := self.MountStats()
	for _, m := range mounts {
		if nfs, ok := m.Stats.(*procfs.MountStatsNFS); ok && len(into.Shares) < maxListed {
			into.Shares = append(into.Shares, nfsShare(mountPathEscapes.Replace(m.Mount), nfs))
		}
	}
	into.Shares = append(into.Shares, r.lustreShares()...)
	if len(into.Shares) > 0 {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.New("it mounts no NFS or Lustre")
}

func nfsShare(path string, nfs *procfs.MountStatsNFS) Share {
	share := Share{Name: path}
	for _, op := range nfs.Operations {
		retransmissions := op.Transmissions - min(op.Requests, op.Transmissions)
		share.Resent += max(retransmissions, op.MajorTimeouts)
		if !slices.Contains(nonMetadataOps, op.Operation) {
			share.Metadata += op.Requests
		}
	}
	return share
}
