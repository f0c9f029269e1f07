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

// openSinks returns sinks that write to the log and to any output files that spec names. closeFiles reports the
// output that those files have lost.
func openSinks(spec Spec, log *joblog.Writer) (s sinks, closeFiles func() error, err error) {
	files := map[string]*joblog.File{}
	closeFiles = func() (err error) {
		for _, f := range files {
			err = errors.Join(err, f.Close())
		}
		return err
	}
	for i, name := range []string{spec.Stdout, spec.Stderr} {
		s[i] = log.Stream(i == 1)
		if name == "" {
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

// checkWorkDir returns an error for the user if the working directory cannot be found.
func checkWorkDir(spec Spec) error {
	if _, err := os.Stat(spec.WorkDir); err != nil {
		return fmt.Errorf("cannot start in %s: %w", spec.WorkDir, errors.Unwrap(err))
	}
	return nil
}

// createOutput opens an output file and creates its directories. It never creates the working directory: a job must
// not run in an empty copy of a directory that has been moved.
func createOutput(spec Spec, name string) (*os.File, error) {
	if err := checkWorkDir(spec); err != nil {
		return nil, err
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(spec.WorkDir, name)
	}
	_ = os.MkdirAll(filepath.Dir(name), 0o777) // OpenFile reports any problem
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
