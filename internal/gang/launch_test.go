package gang

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"sync"
	"testing"

	"hecate/internal/host/environ"
	"hecate/internal/protocol/wire"
)

func TestOnlyTheGangCanStartAProcess(t *testing.T) {
	endpoint, stop, err := Listen()
	if err != nil {
		t.Fatal(err)
	}
	stop()
	r := Roster{
		Secret: endpoint.Secret, Hosts: []Host{{Name: "a", Address: netip.MustParseAddr("127.0.0.1"), Port: endpoint.Port}},
	}
	variable, err := r.Save(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Setenv(rosterVariable, strings.TrimPrefix(variable, rosterVariable+"="))
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() { _ = Serve(ctx) })
	defer serving.Wait()
	defer cancel()

	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer null.Close()
	request, files := Request{Argv: []string{"sh", "-c", "exit $A"}, Env: environ.Env{"A=3"}}, [3]*os.File{null, null, null}
	if exit, err := r.Start(0, request, files).Wait(); exit.Status != 3 || err != nil {
		t.Errorf("a member got %+v, %v", exit, err)
	}

	// A stranger who does not check the server is still refused by it.
	stranger := Roster{Secret: "guess"}
	config, err := stranger.tlsConfig()
	if err != nil {
		t.Fatal(err)
	}
	config.InsecureSkipVerify = true
	conn, err := tls.Dial("tcp", fmt.Sprint("127.0.0.1:", endpoint.Port), config)
	if err == nil {
		defer conn.Close()
		_ = wire.Write(conn, request)
		_, err = wire.Read[output](conn)
	}
	if err == nil {
		t.Error("a stranger has started a process")
	}
}
