package container

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/statedir"
	"hecate/internal/software/builds"
)

// Prepare chooses a runtime for an image, and makes the image ready for it. A dataset's image must have its path as Name.
// The caller fills in the rest of the Spec.
func Prepare(ctx context.Context, b *builds.Builder, image Image) (*Spec, error) {
	for _, runtime := range image.Runtimes() {
		program, ok := b.Env.Find(string(runtime))
		if !ok || !runtime.Answers(ctx, b.Env, program) {
			continue
		}
		s := &Spec{Runtime: runtime, Program: program, Image: image.Name}
		if runtime.isEngine() {
			return s, s.prepareForEngine(ctx, b)
		}
		return s, s.prepareForApptainer(ctx, b)
	}
	return nil, errors.New("the node has no container runtime that can run " + image.Name)
}

func (s *Spec) prepareForEngine(ctx context.Context, b *builds.Builder) (err error) {
	if name, inRegistry := strings.CutPrefix(s.Image, RegistryPrefix); inRegistry {
		if _, err := ask(ctx, time.Minute, b.Env, s.Program, "image", "inspect", name); err != nil {
			if s.Runtime == Podman { // with the prefix, it looks for a short name where Docker would
				name = s.Image
			}
			b.Announce("pulling its image")
			if err := b.Run(ctx, s.Program, "pull", name); err != nil {
				return err
			}
		}
	}
	if s.Runtime == Podman {
		// Its first command leaves a process that all the user's containers depend on, which must not be part of a job.
		_, _ = ask(ctx, time.Minute, b.Env, s.Program, "ps", "--quiet")
	}
	s.User, err = engineUser(ctx, b.Env, s)
	return err
}

// prepareForApptainer converts an image, once for the node, unless Apptainer can run it as it is. Mounting a .sif file
// needs /dev/fuse, so a user who may not open that gets a directory.
func (s *Spec) prepareForApptainer(ctx context.Context, b *builds.Builder) (err error) {
	mounts := unix.Access("/dev/fuse", unix.R_OK|unix.W_OK) == nil
	identity, doing := fmt.Sprint(s.Image, mounts), "pulling its image"
	if !strings.HasPrefix(s.Image, RegistryPrefix) {
		info, err := os.Stat(s.Image)
		if err != nil {
			return fmt.Errorf("its image %s is neither where it was submitted nor on the node: %w", s.Image, errors.Unwrap(err))
		}
		if mounts || info.IsDir() {
			return nil
		}
		identity, doing = fmt.Sprint(s.Image, info.Size(), info.ModTime().UnixNano()), "unpacking its image"
	}
	source := s.Image
	b.Env = s.withHelpers(b.Env)
	s.Image, err = b.Ensure(ctx, "image-"+statedir.Digest(identity), doing, func(path string) error {
		if mounts {
			return b.Run(ctx, s.Program, "build", path, source)
		}
		return b.Run(ctx, s.Program, "build", "--sandbox", "--fix-perms", path, source)
	})
	return err
}
