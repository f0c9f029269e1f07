package client

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"hecate/internal/client/relay"
	"hecate/internal/host/statedir"
	"hecate/internal/job"
	"hecate/internal/protocol/wire"
	"hecate/internal/ssh"
	"hecate/internal/ssh/sshdest"
)

// LocalQueue is the name by which a user chooses this machine's own queue.
const LocalQueue = "local"

// Queue says which coordinator a client talks to. The zero Queue is this machine's.
type Queue struct {
	// Server is set if the queue is on another machine.
	Server *relay.Server
	// Parent is set if this process belongs to a job, and uses that job's queue.
	Parent *job.Key
	// FromEnvironment is set if HECATE_QUEUE made the choice.
	FromEnvironment bool
	// unfamiliar is set if `hecate use` has never chosen this server.
	unfamiliar bool
}

// Remote reports whether the coordinator must be taken not to share this machine's disk.
func (q Queue) Remote() bool { return q.Server != nil || q.Parent != nil }

// choices is what `hecate use` has stored.
type choices struct {
	// Current is nil while this machine's own queue is in use.
	Current *relay.Server `cbor:"Current,omitempty"`
	// Known holds every server that has been used, so that HECATE_QUEUE can name it.
	Known []relay.Server `cbor:"Known,omitempty"`
}

func choicesPath(home statedir.Dir) string { return home.Path("queue") }

func loadChoices(home statedir.Dir) (choices, error) {
	data, err := os.ReadFile(choicesPath(home))
	if errors.Is(err, os.ErrNotExist) {
		return choices{}, nil
	}
	var saved choices
	if err == nil {
		saved, err = wire.Unmarshal[choices](data)
	}
	if err != nil {
		return choices{}, fmt.Errorf("cannot read which queue is in use from %s (%w); `hecate use` with a machine, "+
			"or `hecate use local`, chooses again", choicesPath(home), err)
	}
	return saved, nil
}

// chooseQueue returns the queue that HECATE_QUEUE names, or else the one that `hecate use` chose.
func chooseQueue(home statedir.Dir) (Queue, error) {
	name := strings.TrimSpace(os.Getenv("HECATE_QUEUE"))
	if strings.EqualFold(name, LocalQueue) {
		return Queue{FromEnvironment: true}, nil
	}
	saved, err := loadChoices(home)
	if name == "" {
		return Queue{Server: saved.Current}, err
	}
	dest, err := sshdest.Parse(name)
	if err != nil {
		return Queue{}, wire.Invalid.Errorf("HECATE_QUEUE: %v", err)
	}
	server, known := saved.find(name)
	if !known {
		server = relay.Server{Name: dest.Name(), Target: ssh.Target{Dest: dest}}
	}
	return Queue{Server: &server, FromEnvironment: true, unfamiliar: !known}, nil
}

func (saved choices) find(target string) (relay.Server, bool) {
	for _, known := range saved.Known {
		if strings.EqualFold(known.Name, target) || known.Target.Dest.String() == target {
			return known, true
		}
	}
	return relay.Server{}, false
}

// KnownServer returns the server that has been used before under this name or destination.
func (c *Client) KnownServer(target string) (relay.Server, bool) {
	saved, _ := loadChoices(c.Home) // a damaged file knows none
	return saved.find(target)
}

// Use makes a server's queue the one that commands on this machine talk to. nil stands for this machine's own.
func (c *Client) Use(server *relay.Server) error {
	saved, _ := loadChoices(c.Home) // a damaged file is replaced
	saved.Current = server
	if server != nil {
		saved.Known = slices.DeleteFunc(saved.Known, func(known relay.Server) bool { return known.Name == server.Name })
		saved.Known = append(saved.Known, *server)
	}
	data, err := wire.Marshal(saved)
	if err != nil {
		return err
	}
	return statedir.WriteFile(choicesPath(c.Home), data)
}

// Local returns a new client of this machine's own queue.
func (c *Client) Local() *Client { return &Client{Home: c.Home, Table: c.Table} }

// On returns a new client of a server's queue.
func (c *Client) On(server relay.Server) *Client {
	return &Client{Home: c.Home, Table: c.Table, Queue: Queue{Server: &server}}
}

// Reach connects the relay to the client's server, and calls onStep at each slow step. It waits for the whole login.
func (c *Client) Reach(ctx context.Context, onStep func(string)) error {
	session, err := c.dialRelay(ctx, relay.Request{Insist: true, Patient: true}, onStep)
	if err == nil {
		session.Close()
	}
	return err
}

// dialRelay returns a session whose calls go to the server's coordinator.
func (c *Client) dialRelay(ctx context.Context, request relay.Request, onStep func(string)) (*wire.Session, error) {
	request.Server, request.AuthSock, request.Shipped = *c.Queue.Server, c.SSH().AuthSock, c.SSH().Shipped
	session, err := request.Server.Daemon(c.Home).Ensure(ctx)
	if err != nil {
		return nil, err
	}
	err = relay.Reach.Each(ctx, session, request, func(step string) error {
		onStep(step)
		return nil
	})
	if err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}
