package keeper

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"hecate/internal/job/joblog"
)

// sinks are where stdout and stderr go. Writing to them never fails, so that a full disk does not stop the job.
type sinks [2]io.Writer

// openSinks returns the log, joined by any files that spec names. closeFiles reports what those have missed.
func openSinks(spec Spec, log *joblog.Writer) (s sinks, closeFiles func() error, err error) {
	files := map[string]*joblog.File{}
	closeFiles = func() (err error) {
		for _, f := range files {
			err = errors.Join(err, f.Close())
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
				return s, nil, errors.Join(err, closeFiles())
			}
			files[name] = joblog.NewFile(file)
		}
		s[i] = io.MultiWriter(files[name], s[i])
	}
	return s, closeFiles, nil
}

// createOutput makes the file's directories too, but never the working directory: a job must not
// run in an empty copy of a directory that has been moved.
func createOutput(spec Spec, name string) (*os.File, error) {
	if _, err := os.Stat(spec.WorkDir); err != nil {
		return nil, fmt.Errorf("cannot start in %s: %w", spec.WorkDir, errors.Unwrap(err))
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(spec.WorkDir, name)
	}
	_ = os.MkdirAll(filepath.Dir(name), 0o777) // the open says what is wrong
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if !spec.Append {
		flags |= os.O_TRUNC
	}
	file, err := os.OpenFile(name, flags, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot open its output file: %w", err)
	}
	return file, nil
}
