package bench

import (
	"context"
	"io"
	"net"
	"time"
)

const (
	pings        = 200
	loopbackSend = 256 << 10 // bytes in each write of the bandwidth test
)

// Loopback measures TCP to this machine. It returns round-trip times in milliseconds and bandwidths in MB/s.
func Loopback(ctx context.Context) (latency, bandwidth []float64, err error) {
	client, server, err := loopbackPair(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer client.Close()
	go serveLoopback(server)
	if err := client.SetDeadline(time.Now().Add(time.Second)); err != nil {
		return nil, nil, err
	}
	latency, err = measureLatency(client)
	if err != nil {
		return nil, nil, err
	}
	bandwidth, err = measureBandwidth(client)
	if err != nil {
		return nil, nil, err
	}
	return latency, bandwidth, nil
}

// serveLoopback echoes the pings and discards the rest. The wrapper structs hide ReadFrom and WriteTo, so that io
// uses neither splice nor a smaller buffer.
func serveLoopback(conn net.Conn) {
	defer conn.Close()
	_, _ = io.CopyN(struct{ io.Writer }{conn}, conn, pings)
	_, _ = io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{conn}, make([]byte, loopbackSend))
}

func measureLatency(conn net.Conn) (milliseconds []float64, err error) {
	ping := make([]byte, 1)
	for range pings {
		start := time.Now()
		if _, err := conn.Write(ping); err != nil {
			return nil, err
		}
		if _, err := conn.Read(ping); err != nil {
			return nil, err
		}
		milliseconds = append(milliseconds, time.Since(start).Seconds()*1e3)
	}
	return milliseconds, nil
}

func measureBandwidth(conn net.Conn) (rounds []float64, err error) {
	buffer := make([]byte, loopbackSend)
	for range 5 {
		sent, start := 0, time.Now()
		for ; time.Since(start) < 15*time.Millisecond; sent += len(buffer) {
			if _, err := conn.Write(buffer); err != nil {
				return nil, err
			}
		}
		rounds = append(rounds, float64(sent)/1e6/time.Since(start).Seconds())
	}
	return rounds, nil
}

// loopbackPair returns both ends of a TCP connection. The port is open only until that connection is made.
func loopbackPair(ctx context.Context) (client, server net.Conn, err error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, nil, err
	}
	defer listener.Close()
	dialer := net.Dialer{Timeout: time.Second}
	client, err = dialer.DialContext(ctx, "tcp4", listener.Addr().String())
	if err != nil {
		return nil, nil, err
	}
	server, err = listener.Accept()
	if err != nil {
		_ = client.Close()
		return nil, nil, err
	}
	return client, server, nil
}
