package gang

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"hecate/internal/host/environ"
	"hecate/internal/protocol/wire"
)

// ofNode lists the variables that a process has from its own node, whatever the part that asks for it has.
var ofNode = []string{
	"HECATE_RANK", "HECATE_NODE", "HECATE_CPUS", "HECATE_ATTEMPT_DIR", "HECATE_PARENT", "HECATE_TREE", "HECATE_DATA_*",
	rosterVariable, "PET_NODE_RANK", "GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME",
	"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
	"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent", "HOME", "HOSTNAME", "TMPDIR", "PWD", "XDG_RUNTIME_DIR", "SSH_*",
}

// Serve is the command of a part that the first part leads. It starts the processes that it is asked for, as its own
// children, and returns once ctx has ended and they have too.
func Serve(ctx context.Context) error {
	r, err := Load()
	if err != nil {
		return err
	}
	config, err := r.tlsConfig()
	if err != nil {
		return err
	}
	listener, err := tls.Listen("tcp", ":"+strconv.Itoa(r.Hosts[r.Rank].Port), config)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		serving.Go(func() { serve(conn) })
	}
}

func serve(conn net.Conn) {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(reachTimeout))
	request, err := wire.Read[Request](conn)
	if err != nil || len(request.Argv) == 0 {
		return
	}
	_ = conn.SetDeadline(time.Time{})
	var writing sync.Mutex
	send := func(out output) error {
		writing.Lock()
		defer writing.Unlock()
		return wire.Write(conn, out)
	}
	cmd := request.command()
	cmd.Stdout = wire.Writer(func(data []byte) error { return send(output{Data: data}) })
	cmd.Stderr = wire.Writer(func(data []byte) error { return send(output{Data: data, Stderr: true}) })
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	var obeying sync.WaitGroup
	exit := Exit{Status: 127}
	if err != nil {
		_, _ = fmt.Fprintf(cmd.Stderr, "hecate: on %s: %v\n", os.Getenv("HECATE_NODE"), err)
	} else {
		task := &Task{Cmd: cmd}
		obeying.Go(func() { obey(conn, task, stdin) })
		exit = task.Wait()
	}
	_ = send(output{Exit: &exit})
	obeying.Wait() // closing with input unread would reset the connection, and lose the output
}

func (r Request) command() *exec.Cmd {
	own := environ.Env(os.Environ())
	start, _ := os.Getwd()
	env := own.With(r.Env.Without(ofNode...)...).With(dirVariable + "=" + start)
	if path := r.Env.Get("PATH"); path != "" { // hecate's own directories are elsewhere on this node
		env = env.With("PATH=" + path + ":" + own.Get("PATH"))
	}
	dir := r.Dir
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(start, dir)
	}
	program, found := env.LookPath(r.Argv[0], dir)
	if !found {
		program = r.Argv[0]
	}
	cmd := &exec.Cmd{Args: r.Argv, Dir: dir}
	cmd.Path, cmd.Env = (*environ.Traits)(nil).Wrap(program, WithCards(env, r.Cards).With("PWD="+dir))
	return cmd
}

// WithCards limits an environment to the cards at some positions among its own. nil leaves it all of them.
func WithCards(env environ.Env, positions []int) environ.Env {
	all := strings.Split(env.Get("CUDA_VISIBLE_DEVICES"), ",")
	if len(positions) == 0 || slices.Min(positions) < 0 || slices.Max(positions) >= len(all) {
		return env
	}
	var cards []string
	for _, i := range positions {
		cards = append(cards, all[i])
	}
	return env.With("CUDA_VISIBLE_DEVICES=" + strings.Join(cards, ","))
}

// obey passes on a caller's input and signals, and kills the task if the caller goes away.
func obey(conn io.Reader, task *Task, stdin io.WriteCloser) {
	for {
		switch in, err := wire.Read[input](conn); {
		case err != nil:
			task.Signal(unix.SIGKILL)
			return
		case in.Signal != "":
			task.Signal(unix.SignalNum(in.Signal))
		case in.End:
			_ = stdin.Close()
		default:
			_, _ = stdin.Write(in.Data) // the process need not read its input
		}
	}
}
