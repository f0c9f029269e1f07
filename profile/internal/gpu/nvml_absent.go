//go:build !linux || !cgo

package gpu

import "errors"

const haveNVML = false

// ServeNVML answers every request of an nvmlChild with an error, because this build cannot call NVML.
func ServeNVML() error {
	return serve(func() ([]Card, error) { return nil, errors.New("this build has no cgo") })
}
