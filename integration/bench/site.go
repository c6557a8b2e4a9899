package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/freeport"
)

// site is a nats-server with empty streams, and a home for the programs that use it.
type site struct {
	*bus.Bus
	bench  *bench
	home   *testenv.Home
	addr   string
	server *testenv.Process
}

func (b *bench) newSite(ctx context.Context, kubeconfig string) (*site, error) {
	dir, err := os.MkdirTemp(b.dir, "site-")
	if err != nil {
		return nil, err
	}
	b.later(func() { _ = os.RemoveAll(dir) })
	s := &site{bench: b}
	if s.addr, err = freeport.Addr(); err != nil {
		return nil, err
	}
	if s.home, err = testenv.NewHome(dir, "NATS_URL=nats://"+s.addr, "KUBECONFIG="+kubeconfig); err != nil {
		return nil, err
	}
	if err := s.startNATS(ctx, "always"); err != nil {
		return nil, err
	}
	return s, s.Ensure(ctx, 1)
}

// startNATS replaces a server that runs, and keeps its streams.
func (s *site) startNATS(ctx context.Context, syncInterval string) error {
	if s.server != nil {
		if err := s.server.Stop(ctx); err != nil {
			return err
		}
	}
	program, err := testenv.Tool("nats-server")
	if err != nil {
		return err
	}
	config, err := s.writeFile("nats.conf", fmt.Sprintf("listen: %q\njetstream {store_dir: store, sync_interval: %q}\n", s.addr, syncInterval))
	if err != nil {
		return err
	}
	if s.server, err = s.adopt(s.home.Start(s.home.Command(program, "--config", config))); err != nil {
		return err
	}
	var conn *nats.Conn
	err = poll(ctx, "nats-server", pollEvery, func() (bool, error) {
		conn, err = nats.Connect(s.addr, nats.NoReconnect())
		return err == nil, alive(s.server)
	})
	if err != nil {
		return err
	}
	s.bench.later(conn.Close)
	js, err := jetstream.New(conn)
	s.Bus = bus.New(js, zerolog.Nop())
	return err
}

func (s *site) writeFile(name, content string) (string, error) {
	path := filepath.Join(s.home.Dir, name)
	return path, os.WriteFile(path, []byte(content), 0o600)
}

func (s *site) adopt(p *testenv.Process, err error) (*testenv.Process, error) {
	if err == nil {
		s.bench.later(p.Kill)
	}
	return p, err
}

// running is programs that were started together.
type running struct {
	processes []*testenv.Process
	// ready is how long the last of them took to become so.
	ready time.Duration
}

// start runs secretbus once for each command.
func (s *site) start(ctx context.Context, commands ...string) (running, error) {
	began := time.Now()
	var processes []*testenv.Process
	for _, command := range commands {
		p, err := s.adopt(s.home.Launch(strings.Fields(command)...))
		if err != nil {
			return running{}, err
		}
		processes = append(processes, p)
	}
	return awaitReady(ctx, began, processes...)
}

func (s *site) startPair(ctx context.Context) (running, error) {
	return s.start(ctx, "produce", "consume restart")
}

func (s *site) startFloor(ctx context.Context) (running, error) {
	addr, err := freeport.Addr()
	if err != nil {
		return running{}, err
	}
	began := time.Now()
	p, err := s.adopt(s.home.Start(s.home.Command(s.bench.floor, "-listen", addr)))
	if err != nil {
		return running{}, err
	}
	p.Addr = addr
	return awaitReady(ctx, began, p)
}

func awaitReady(ctx context.Context, began time.Time, processes ...*testenv.Process) (running, error) {
	for _, p := range processes {
		err := poll(ctx, p.String(), 2*pollEvery, func() (bool, error) {
			_, err := p.Get(ctx, "/readyz")
			return err == nil, alive(p)
		})
		if err != nil {
			return running{}, err
		}
	}
	return running{processes, time.Since(began)}, nil
}

func alive(p *testenv.Process) error {
	if p.Exited() {
		return fmt.Errorf("%s has exited: %s", p, p.Stderr())
	}
	return nil
}

func (r running) stop(ctx context.Context) (err error) {
	for _, p := range r.processes {
		err = errors.Join(err, p.Stop(ctx))
	}
	return err
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB sums each process's highest resident size. Pages that they share count once for each.
func (r running) peakMiB() (sum float64, _ error) {
	for _, p := range r.processes {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
		m := peakLine.FindSubmatch(status)
		if m == nil {
			return 0, errors.Join(fmt.Errorf("%s has no peak memory", p), err)
		}
		kib, _ := strconv.ParseFloat(string(m[1]), 64) // It is digits.
		sum += kib / 1024
	}
	return sum, nil
}

// cpuTime sums the threads' own counts, which unlike the process's are in nanoseconds.
func cpuTime(processes ...*testenv.Process) (sum time.Duration, _ error) {
	for _, p := range processes {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.PID())) // The pattern is well formed.
		if len(threads) == 0 {
			return 0, fmt.Errorf("%s has no CPU time", p)
		}
		for _, path := range threads {
			var ran time.Duration
			text, err := os.ReadFile(path)
			if err == nil {
				_, err = fmt.Sscan(string(text), &ran)
			}
			if err != nil {
				return 0, err
			}
			sum += ran
		}
	}
	return sum, nil
}

// written counts the messages that the streams have ever stored.
func written(ctx context.Context, js jetstream.JetStream, streams ...string) (sum uint64, _ error) {
	for _, name := range streams {
		stream, err := js.Stream(ctx, name)
		if err != nil {
			return 0, err
		}
		sum += stream.CachedInfo().State.LastSeq
	}
	return sum, nil
}

// expectEvents fails unless the log has stored so many.
func (s *site) expectEvents(ctx context.Context, want int) error {
	info, err := s.Events.Info(ctx)
	if err == nil && info.State.LastSeq != uint64(want) {
		err = fmt.Errorf("the log has %d events, not %d", info.State.LastSeq, want)
	}
	return err
}
