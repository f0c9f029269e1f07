package gang

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"math/big"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/protocol/wire"
)

// Request asks another part to start a process.
type Request struct {
	Argv []string `cbor:"Argv"`
	// Dir is absolute, or is relative to where the part started.
	Dir string `cbor:"Dir,omitempty"`
	// Env is laid over the part's own variables, except for those that describe a node.
	Env environ.Env `cbor:"Env,omitempty"`
	// Cards, unless it is nil, limits the process to these positions among the part's cards.
	Cards []int `cbor:"Cards,omitempty"`
}

// Exit is how a process has ended.
type Exit struct {
	// Status is the exit code, or 128+N after signal N.
	Status int            `cbor:"Status,omitempty"`
	Signal syscall.Signal `cbor:"Signal,omitempty"`
}

// ExitOf describes a process that has been waited for.
func ExitOf(state *os.ProcessState) Exit {
	if status, _ := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return Exit{128 + int(status.Signal()), status.Signal()}
	}
	return Exit{Status: state.ExitCode()}
}

// After a Request, the caller sends inputs, and the part answers with outputs.
type (
	input struct {
		Data []byte `cbor:"Data,omitempty"`
		End  bool   `cbor:"End,omitempty"`
		// Signal is a name, since systems number signals differently.
		Signal string `cbor:"Signal,omitempty"`
	}
	output struct {
		Data   []byte `cbor:"Data,omitempty"`
		Stderr bool   `cbor:"Stderr,omitempty"`
		Exit   *Exit  `cbor:"Exit,omitempty"`
	}
)

// tlsConfig derives a key from the secret. Either end accepts only a peer that has the same key.
func (r *Roster) tlsConfig() (*tls.Config, error) {
	seed := sha256.Sum256([]byte(r.Secret))
	key := ed25519.NewKeyFromSeed(seed[:])
	template := &x509.Certificate{ // both ends make the same bytes
		SerialNumber: big.NewInt(1), DNSNames: []string{ShellName}, NotAfter: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	certificate, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(certificate)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, MinVersion: tls.VersionTLS13,
		RootCAs: trusted, ServerName: ShellName, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, nil
}

// Process runs on another part.
type Process struct {
	inputs chan input
	done   chan struct{}
	exit   Exit
	err    error
}

// Start runs a process on a host, with files as its stdin, stdout and stderr. It waits out the part's setup.
func (r *Roster) Start(rank int, request Request, files [3]*os.File) *Process {
	p := &Process{inputs: make(chan input), done: make(chan struct{})}
	if relative, err := filepath.Rel(r.Dir, request.Dir); err == nil && filepath.IsLocal(relative) {
		request.Dir = relative
	}
	go func() {
		defer close(p.done)
		if err := p.run(r, r.Hosts[rank], request, files); err != nil {
			p.err = fmt.Errorf("the connection to %s failed: %w", r.Hosts[rank].Name, err)
		}
	}()
	return p
}

func (p *Process) run(r *Roster, h Host, request Request, files [3]*os.File) error {
	config, err := r.tlsConfig()
	if err != nil {
		return err
	}
	address := netip.AddrPortFrom(h.Address, uint16(h.Port)).String()
	conn, err := tls.Dial("tcp", address, config)
	for pause := time.Millisecond; isEarly(err); pause = min(2*pause, 200*time.Millisecond) {
		time.Sleep(pause)
		conn, err = tls.Dial("tcp", address, config)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := wire.Write(conn, request); err != nil {
		return err
	}
	go p.feed(conn, files[0])
	for {
		out, err := wire.Read[output](conn)
		switch {
		case err != nil:
			return err
		case out.Exit != nil:
			p.exit = *out.Exit
			return nil
		case out.Stderr:
			_, _ = files[2].Write(out.Data)
		default:
			_, _ = files[1].Write(out.Data)
		}
	}
}

// isEarly reports whether the other part has yet to listen, or its agent still does.
func isEarly(err error) bool {
	_, greeted := errors.AsType[tls.RecordHeaderError](err)
	return greeted || errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, syscall.ECONNRESET)
}

func (p *Process) feed(conn io.Writer, stdin io.Reader) {
	go func() {
		_, _ = io.Copy(wire.Writer(func(data []byte) error { return p.send(input{Data: slices.Clone(data)}) }), stdin)
		_ = p.send(input{End: true})
	}()
	for {
		select {
		case in := <-p.inputs:
			_ = wire.Write(conn, in) // run reports a broken connection
		case <-p.done:
			return
		}
	}
}

func (p *Process) send(in input) error {
	select {
	case p.inputs <- in:
		return nil
	case <-p.done:
		return os.ErrProcessDone
	}
}

// Signal sends the process a signal, without waiting for that.
func (p *Process) Signal(signal syscall.Signal) {
	go func() { _ = p.send(input{Signal: unix.SignalName(signal)}) }()
}

// Wait returns once the process has ended and its output has been written.
func (p *Process) Wait() (Exit, error) {
	<-p.done
	return p.exit, p.err
}
