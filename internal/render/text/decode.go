package text

import (
	"bytes"

	"golang.org/x/text/encoding/unicode"
)

// Decode normalises a text file: it converts UTF-16 to UTF-8 if a byte order mark says so, removes the mark, and
// converts line endings to "\n".
func Decode(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		var err error
		if data, err = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data); err != nil {
			return nil, err
		}
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	if !bytes.Contains(data, []byte("\n")) {
		return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), nil
	}
	for bytes.Contains(data, []byte("\r\n")) { // a file converted twice has "\r\r\n"
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, nil
}
