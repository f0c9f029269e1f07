package bench

import (
	"context"
	"io"
	"net"
	"time"
)

// Loopback returns round trips in milliseconds and bandwidths in MB/s, over TCP
// to this machine. The port is open only until the one connection is made.
func Loopback(ctx context.Context) (latency, bandwidth []float64, err error) {
	near, far, err := loopbackPair(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer near.Close()
	const pings = 200
	go func() {
		defer far.Close()
		_, _ = io.CopyN(struct{ io.Writer }{far}, far, pings) // hiding ReadFrom avoids splice
		_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{far}, make([]byte, 256<<10))
	}()
	if err := near.SetDeadline(time.Now().Add(time.Second)); err != nil {
		return nil, nil, err
	}
	buffer := make([]byte, 256<<10)
	for range pings {
		start := time.Now()
		if _, err := near.Write(buffer[:1]); err != nil {
			return nil, nil, err
		}
		if _, err := near.Read(buffer[:1]); err != nil {
			return nil, nil, err
		}
		latency = append(latency, time.Since(start).Seconds()*1e3)
	}
	for range 5 {
		sent, start := 0, time.Now()
		for ; time.Since(start) < 15*time.Millisecond; sent += len(buffer) {
			if _, err := near.Write(buffer); err != nil {
				return nil, nil, err
			}
		}
		bandwidth = append(bandwidth, float64(sent)/1e6/time.Since(start).Seconds())
	}
	return latency, bandwidth, nil
}

func loopbackPair(ctx context.Context) (near, far net.Conn, err error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	if near, err = (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp4", listener.Addr().String()); err != nil {
		return nil, nil, err
	}
	if far, err = listener.Accept(); err != nil {
		_ = near.Close()
		return nil, nil, err
	}
	return near, far, nil
}
