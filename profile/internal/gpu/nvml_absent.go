//go:build !linux || !cgo

package gpu

import "errors"

const haveNVML = false

// ServeNVML answers an nvmlChild that this build cannot call NVML.
func ServeNVML() error {
	return serve(func() ([]Card, error) { return nil, errors.New("this build has no cgo") })
}
