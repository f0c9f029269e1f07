//go:build linux

package e2e

import (
	"testing"

	"hecate/internal/testing/testnet"
)

// The files go from the laptop through the server to the node, and back the same way.
func TestSparseFilesKeepTheirHoles(t *testing.T) {
	laptop, server, gpu := newLAN(t).served("")
	initProject(t, laptop)
	laptop.Write("p/holes", "#!/bin/sh\nprintf $2 >$1; truncate -s 40M $1; printf $2 >>$1; truncate -s 80M $1\n")
	laptop.Run(`cd p; chmod +x holes; ./holes input a; ./holes ../set b; ./holes ../want c
		hecate run --data ../set --checkpoint ckpt --retries 1 --out out '` +
		`[ $HECATE_ATTEMPT = 2 ] || { ./holes ckpt/saved c; exit 1; }; ./holes a a; ./holes b b; ` +
		`cmp a input && cmp b set && mkdir out && cp ckpt/saved out'
		hecate run --after 1 --out later 'cp out/saved later'; cmp out/saved ../want && cmp later ../want`)
	for _, h := range []*testnet.Host{laptop, server, gpu} {
		expectOutput(t, h, `find . -type f -size 80M -printf '%k %p\n' | `+
			`awk '$1 > 1000 { print } END { print (NR > 2 ? "sparse" : "missing") }'`, "sparse")
	}
}
