package cli

import (
	"os"
	"slices"

	"github.com/charmbracelet/x/ansi"

	"hecate/internal/protocol/clientapi"
	"hecate/internal/render/text"
)

// outputWriter writes a job's output to a file unchanged or, if the file is a terminal, without unsafe escape
// sequences.
type outputWriter struct {
	file     *os.File
	filter   *text.Filter // nil unless file is a terminal
	buffer   []byte
	coloured bool // an escape sequence has been written
}

func newOutputWriter(file *os.File) *outputWriter {
	w := &outputWriter{file: file}
	if isTerminal(file) {
		w.filter = &text.Filter{}
	}
	return w
}

func (w *outputWriter) write(data []byte) error {
	if w.filter != nil {
		w.buffer = w.filter.Append(w.buffer[:0], data)
		data = w.buffer
		w.coloured = w.coloured || slices.Contains(data, ansi.ESC)
	}
	return status.write(w.file, data)
}

// close resets any colour that the job has set.
func (w *outputWriter) close() {
	if w.coloured {
		_, _ = w.file.WriteString("\x1b[0m")
	}
}

// logWriter writes a job's stdout and stderr to this process's stdout and stderr.
type logWriter struct{ stdout, stderr *outputWriter }

func newLogWriter() logWriter {
	return logWriter{stdout: newOutputWriter(os.Stdout), stderr: newOutputWriter(os.Stderr)}
}

func (w logWriter) write(part clientapi.LogPart) error {
	for _, chunk := range part.Chunks {
		stream := w.stdout
		if chunk.Stderr {
			stream = w.stderr
		}
		if err := stream.write(chunk.Data); err != nil {
			return err
		}
	}
	return nil
}

func (w logWriter) close() {
	w.stdout.close()
	w.stderr.close()
}
