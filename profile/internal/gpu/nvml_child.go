package gpu

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"hecate/internal/protocol/wire"
)

const nvmlLibrary = "libnvidia-ml.so.1"

func nvmlInstalled() bool {
	for _, dir := range filepath.SplitList(os.Getenv("LD_LIBRARY_PATH")) {
		if _, err := os.Stat(filepath.Join(dir, nvmlLibrary)); err == nil {
			return true
		}
	}
	cache, _ := os.ReadFile("/etc/ld.so.cache")
	return bytes.Contains(cache, []byte(nvmlLibrary))
}

// answer is the child's reply to a request. A request is a single byte.
type answer struct {
	Cards []Card `cbor:"Cards"`
	Error string `cbor:"Error"`
}

// nvmlChild reads NVIDIA cards through one long-lived child process. A call into the library can hang or exit, and
// that must not affect the agent.
type nvmlChild struct {
	command []string

	mu    sync.Mutex
	child *child
}

type child struct {
	cmd *exec.Cmd
	in  io.Writer
	out io.ReadCloser
}

func (c *child) ask() (answer, error) {
	if _, err := c.in.Write([]byte{0}); err != nil {
		return answer{}, err
	}
	return wire.Read[answer](c.out)
}

func (*nvmlChild) name() string { return "NVML" }

func (n *nvmlChild) read(ctx context.Context) ([]Card, time.Duration, error) {
	c, err := n.start(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer context.AfterFunc(ctx, n.close)()
	a, err := c.ask()
	if err == nil && a.Error == "" {
		return a.Cards, 0, nil
	}
	n.close()
	if ctx.Err() != nil {
		return nil, 0, errNoAnswer
	}
	return nil, 0, errors.New(cmp.Or(a.Error, "the library ended the process that called it"))
}

// start returns the child, and starts it first if it is not running.
func (n *nvmlChild) start(ctx context.Context) (*child, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.child != nil || ctx.Err() != nil {
		return n.child, ctx.Err()
	}
	cmd := exec.Command(n.command[0], n.command[1:]...)
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	n.child = &child{cmd: cmd, in: in, out: out}
	return n.child, nil
}

func (n *nvmlChild) close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if c := n.child; c != nil {
		n.child = nil
		_ = c.cmd.Process.Kill()
		_ = c.out.Close()
		go func() { _ = c.cmd.Wait() }() // a child that is stuck in the driver may never exit
	}
}

// serve is the child's main loop. It returns when stdin closes, even if a call of read is stuck.
func serve(read func() ([]Card, error)) error {
	asked := make(chan struct{}, 1)
	go func() {
		for range asked {
			cards, err := read()
			a := answer{Cards: cards}
			if err != nil {
				a.Error = err.Error()
			}
			_ = wire.Write(os.Stdout, a)
		}
	}()
	for {
		if n, _ := os.Stdin.Read(make([]byte, 1)); n == 0 {
			return nil
		}
		asked <- struct{}{}
	}
}
