package fileplan

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"hecate/internal/files/blob"
	"hecate/internal/files/dataset"
	"hecate/internal/host/environ"
	"hecate/internal/software/container"
	"hecate/internal/software/python"
	"hecate/route"
)

// planSoftware finds the job's container image, or the file that its Python environment is built from.
func (p *Plan) planSoftware() error {
	switch o := p.Options; {
	case o.Python != "" && o.Container != "":
		return errors.New("--python builds on the node, and that would not work inside a --container; " +
			"put the packages in the image")
	case o.Python != "":
		if err := p.planPython(); err != nil {
			return fmt.Errorf("--python: %w", err)
		}
	case o.Container != "":
		if err := p.planImage(o.Container); err != nil {
			return fmt.Errorf("--container %s: %w", o.Container, err)
		}
	}
	return nil
}

func (p *Plan) planPython() (err error) {
	file, start := python.File(p.Options.Python), filepath.Join(p.Files.Root, p.Files.Start)
	switch named := file != route.FindPython; {
	case !named && len(p.Argv) > 0 && python.File(p.Argv[0]).Check() == nil:
		return fmt.Errorf("%s would be the command; write --python=%[1]s", p.Argv[0])
	case p.Options.Dir != "" && (!named || filepath.IsAbs(string(file))):
		return errors.New("with --dir, name the file in that directory, as in --python=requirements.txt")
	case p.Options.Dir != "":
		p.Files.Python = file
		return nil
	case !named:
		root, _ := p.findTree(start)
		if p.Files.Mode == route.Scratch {
			root = ""
		}
		if file, err = python.Find(start, cmp.Or(root, start)); err != nil {
			return err
		} else if file == "" {
			return fmt.Errorf("%s has no %s", start, python.Names)
		}
	case !filepath.IsAbs(string(file)):
		file = python.File(filepath.Join(start, string(file)))
	}
	if _, err := os.Stat(string(file)); err != nil {
		return fmt.Errorf("%s: %w", file, errors.Unwrap(err))
	}
	relative, _ := filepath.Rel(start, string(file))
	if p.Files.Python = python.File(relative); p.Files.Site.Path != "" {
		return nil
	}
	for _, source := range file.Companions() { // git may ignore them
		path, inside := p.treePath(source)
		switch {
		case !inside:
			return fmt.Errorf("%s is outside the files that are sent", file)
		case !p.tree.Holds(path) && blob.Lstat(source).Found():
			err = cmp.Or(err, p.addInput(source))
		}
	}
	return err
}

// planImage makes a dataset of an image that lies on this machine, or that the table declares.
func (p *Plan) planImage(given string) error {
	if strings.HasPrefix(given, container.RegistryPrefix) {
		p.Files.Image.Name = given
		return nil
	}
	set := dataset.Set{Name: strings.ToLower(given)}
	var entries []blob.Entry
	if !slices.Contains(p.DataNames, set.Name) {
		path, inside := p.treePath(environ.ExpandHome(given))
		source := filepath.Join(p.Files.Root, path)
		switch here := blob.Lstat(source).Found(); {
		case !here && (filepath.IsAbs(given) || strings.HasPrefix(given, "~/")):
			p.Files.Image.Name = given
			return nil
		case !here:
			return errors.New("there is no such file or directory; an image in a registry is named as in docker://debian:12")
		case isDir(source) && !blob.Lstat(filepath.Join(source, "bin")).Found():
			return errors.New("it has no bin, so it is not the root directory of an image")
		case source == "/":
			return errors.New("that is this whole machine")
		}
		p.Files.Image.Directory = isDir(source)
		set = dataset.Set{
			Name: filepath.Base(source), Source: source, Machine: filepath.Base(p.Home.Machine), Verbatim: true,
		}
		var err error
		if entries, err = p.scanData(&set, true); err != nil {
			return err
		}
		if inside {
			p.tree.Drop(path)
		}
	}
	p.Files.Data, p.dataFiles = append(p.Files.Data, set), append(p.dataFiles, entries)
	p.Files.Image.Data = len(p.Files.Data)
	return nil
}
