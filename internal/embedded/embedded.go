// Package embedded runs the NATS server inside `secretbus run`.
package embedded

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

const (
	storeName = "nats"
	urlName   = "nats.url"
	lockName  = "nats.lock"
	loopback  = "127.0.0.1"
)

// Options configures the server.
type Options struct {
	// StateDir holds the data, and the address for other commands to find.
	StateDir string
	// Listen is HOST:PORT. If empty, it is loopback: the last run's port, or
	// 4222, or any free one.
	Listen string
	// Domain is the JetStream domain, if any.
	Domain string
	// Login is what clients must present. Only loopback may go without.
	Login Login
}

// Login is a user with a password, a token, a public NKey, or nothing.
type Login struct {
	User, Password, Token, PublicKey string
}

func (l Login) required() bool { return l.Password != "" || l.Token != "" || l.PublicKey != "" }

// Server is a running server.
type Server struct {
	nats *server.Server
	lock *os.File
}

// Find returns the address at which the server of a state directory last
// listened, or the usual NATS address.
func Find(stateDir string) string {
	if text, err := os.ReadFile(filepath.Join(stateDir, urlName)); err == nil && stateDir != "" {
		return strings.TrimSpace(string(text))
	}
	return nats.DefaultURL
}

// Start returns once the server accepts connections.
func Start(o Options, log zerolog.Logger) (_ *Server, err error) {
	s := &Server{}
	if s.lock, err = lock(o.StateDir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Stop()
		}
	}()
	host, port, err := address(o)
	if err != nil {
		return nil, err
	}
	settings := &server.Options{
		ServerName: "secretbus", Host: host, Port: port, NoSigs: true,
		JetStream: true, StoreDir: filepath.Join(o.StateDir, storeName), SyncAlways: true,
		JetStreamDomain: o.Domain,
		Username:        o.Login.User, Password: o.Login.Password, Authorization: o.Login.Token,
	}
	if o.Login.PublicKey != "" {
		settings.Nkeys = []*server.NkeyUser{{Nkey: o.Login.PublicKey}}
	}
	if !net.ParseIP(host).IsLoopback() {
		log.Warn().Str("address", o.Listen).Msg("the embedded NATS server has no TLS: logins and events cross the network in the clear")
	}
	if s.nats, err = server.NewServer(settings); err != nil {
		return nil, fmt.Errorf("embedded NATS: %w", err)
	}
	fatal := make(chan string, 1)
	s.nats.SetLogger(serverLog{log.With().Str("from", "nats-server").Logger(), fatal}, false, false)
	s.nats.Start()
	for ready := false; !ready; {
		ready = s.nats.ReadyForConnections(100 * time.Millisecond)
		select {
		case reason := <-fatal:
			return nil, fmt.Errorf("embedded NATS: %s", reason)
		default:
		}
	}
	return s, os.WriteFile(filepath.Join(o.StateDir, urlName), []byte(s.URL()+"\n"), 0o600)
}

// URL is where clients on this machine connect.
func (s *Server) URL() string { return localURL(s.nats.ClientURL()) }

func localURL(listening string) string {
	u, err := url.Parse(listening)
	if err != nil || !net.ParseIP(u.Hostname()).IsUnspecified() {
		return listening
	}
	return "nats://" + net.JoinHostPort(loopback, u.Port())
}

// Stop returns once the data is on disk.
func (s *Server) Stop() {
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	_ = s.lock.Close()
}

// lock keeps two servers from writing one store. It ends with the process.
func lock(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; pass a writable --state-dir", err)
	}
	f, err := os.OpenFile(filepath.Join(dir, lockName), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, fmt.Errorf("%w; pass a writable --state-dir", err)
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, fmt.Errorf("another `secretbus run` keeps its data in %s; join it with --nats %s, or pass another --state-dir", dir, Find(dir))
		}
		return nil, fmt.Errorf("lock %s: %w", f.Name(), err)
	}
	return f, nil
}

func address(o Options) (string, int, error) {
	if o.Listen == "" {
		return loopback, usualPort(o.StateDir), nil
	}
	addr, err := net.ResolveTCPAddr("tcp", o.Listen)
	if err != nil {
		return "", 0, fmt.Errorf("--nats-listen: %w; write HOST:PORT", err)
	}
	if !addr.IP.IsLoopback() && !o.Login.required() {
		return "", 0, fmt.Errorf("--nats-listen %s is not a loopback address, and whoever reaches the bus can cause a cleanup; "+
			"use 127.0.0.1, or require a login with --nats-token, --nats-user or --nats-nkey", o.Listen)
	}
	if addr.IP == nil {
		addr.IP = net.IPv4zero
	}
	if addr.Port == 0 {
		addr.Port = server.RANDOM_PORT
	}
	return addr.IP.String(), addr.Port, nil
}

// usualPort keeps the last run's port if it can, so that clients reconnect.
func usualPort(stateDir string) int {
	last, err := url.Parse(Find(stateDir))
	if err != nil {
		return server.RANDOM_PORT
	}
	port, err := strconv.Atoi(last.Port())
	if err != nil {
		return server.RANDOM_PORT
	}
	probe, err := net.Listen("tcp", net.JoinHostPort(loopback, last.Port()))
	if err != nil {
		return server.RANDOM_PORT
	}
	_ = probe.Close()
	return port
}
