package wire

import (
	"bufio"
	"bytes"
	"io"
)

// passOn copies a call to the session and back without decoding it, so it also carries calls that this version does
// not know. It reports whether the session is still open afterwards.
func (s *Session) passOn(name string, in *bufio.Reader, caller io.Writer) bool {
	callee, err := s.mux.Open()
	if err != nil {
		return false
	}
	defer abort(callee)
	go func() {
		defer abort(callee)
		var opening bytes.Buffer // the name and the first message go in one write
		_ = Write(&opening, name)
		_, _ = io.CopyN(&opening, in, int64(in.Buffered()))
		_, _ = io.Copy(callee, io.MultiReader(&opening, in))
	}()
	_, _ = io.Copy(caller, callee)
	return !s.mux.IsClosed()
}
