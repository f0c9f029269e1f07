package keeper

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"hecate/internal/joblog"
)

// sinks are where stdout and stderr go. Writing to them never fails, so that a full disk does not stop the job.
type sinks [2]io.Writer

// openSinks returns the log, joined by any files that spec names. closeFiles reports what those have missed.
func openSinks(spec Spec, log *joblog.Writer) (s sinks, closeFiles func() error, err error) {
	files := map[string]*outputFile{}
	closeFiles = func() (err error) {
		for _, f := range files {
			err = errors.Join(err, f.close())
		}
		return err
	}
	for i, name := range []string{spec.Stdout, spec.Stderr} {
		if s[i] = log.Stream(i == 1); name == "" {
			continue
		}
		if files[name] == nil {
			file, err := createOutput(spec, name)
			if err != nil {
				return s, nil, errors.Join(fmt.Errorf("cannot open its output file: %w", err), closeFiles())
			}
			files[name] = &outputFile{file: file}
		}
		s[i] = io.MultiWriter(files[name], s[i])
	}
	return s, closeFiles, nil
}

func createOutput(spec Spec, name string) (*os.File, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(spec.WorkDir, name)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return nil, err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !spec.Append {
		flags |= os.O_TRUNC
	}
	return os.OpenFile(name, flags, 0o666)
}

type outputFile struct {
	mu   sync.Mutex
	file *os.File
	err  error
}

func (f *outputFile) Write(p []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		_, f.err = f.file.Write(p)
	}
	return len(p), nil
}

func (f *outputFile) close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return cmp.Or(f.err, f.file.Close())
}
