package exec

import (
	"context"
	"errors"
	"io"

	"hecate/exec/internal/keeper"
	"hecate/internal/job"
	"hecate/internal/protocol/channel"
	"hecate/internal/protocol/wire"
)

var _ Interactive = (*process)(nil)

func (p *process) Say(notice string) { p.order(func(o *keeper.Order) { o.Notice = notice }) }

func (p *process) EndIdle() { p.order(func(o *keeper.Order) { o.EndIdle = true }) }

func (p *process) Signal(signal job.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil {
		_ = wire.Write(p.conn, keeper.Order{Signal: signal})
	}
}

// started returns what the keeper said when it took the attempt, or nil if it has said nothing yet.
func (p *process) started() *keeper.Started {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.last.Started
}

func (p *process) Whereabouts() (dir string, port int) {
	if started := p.started(); started != nil {
		return started.WorkDir, started.Port
	}
	return "", 0
}

func (p *process) Open(ctx context.Context, request channel.Request) (io.ReadWriteCloser, error) {
	if started := p.started(); started != nil && started.WorkDir == "" {
		return nil, errors.New("an older hecate started it, which cannot let anything in")
	}
	conn, err := dial(ctx, keeper.Lookup(p.spec.Dir).Claimant)
	if err != nil {
		return nil, wire.Away.Errorf("its keeper does not answer")
	}
	wire.Widen(conn.Conn)
	var event keeper.Event
	if err = wire.Write(conn, keeper.Order{Open: &keeper.Opening{Dir: p.spec.Dir, Request: request}}); err == nil {
		event, err = conn.next(ctx)
	}
	switch {
	case err != nil:
		err = wire.Away.Errorf("its keeper does not answer")
	case event.Unopened != nil:
		err = event.Unopened
	default:
		return wire.Duplex{Reader: conn.in, WriteCloser: conn}, nil
	}
	_ = conn.Close()
	return nil, err
}
