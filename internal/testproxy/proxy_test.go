package testproxy_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/secretbus/secretbus/internal/testproxy"
	"github.com/secretbus/secretbus/internal/testwait"
)

func echoProxy(t *testing.T) *testproxy.Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testwait.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				_, _ = io.Copy(conn, conn)
			}()
		}
	}()
	return testproxy.New(t, listener.Addr().String())
}

// dial returns a connection that has been seen to work.
func dial(t *testing.T, p *testproxy.Proxy) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", p.Addr())
	testwait.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	send(t, conn)
	testwait.Must(t, receive(conn, testwait.Deadline))
	return conn
}

func send(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := conn.Write([]byte{1})
	testwait.Must(t, err)
}

func receive(conn net.Conn, patience time.Duration) error {
	if err := conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return err
	}
	_, err := conn.Read(make([]byte, 1))
	return err
}

func wantSilence(t *testing.T, conn net.Conn) {
	t.Helper()
	if err := receive(conn, 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("got %v, want silence", err)
	}
}

func TestRefuseEndsConnectionsUntilHealed(t *testing.T) {
	t.Parallel()
	p := echoProxy(t)
	conn := dial(t, p)
	p.Refuse()
	if err := receive(conn, testwait.Deadline); !errors.Is(err, io.EOF) {
		t.Errorf("open connection: got %v, want its end", err)
	}
	if _, err := net.Dial("tcp", p.Addr()); err == nil {
		t.Error("a new connection was accepted")
	}
	testwait.Must(t, p.Heal())
	dial(t, p)
}

func TestStallHoldsTrafficUntilHealed(t *testing.T) {
	t.Parallel()
	p := echoProxy(t)
	conn := dial(t, p)
	p.Stall()
	send(t, conn)
	wantSilence(t, conn)
	testwait.Must(t, p.Heal())
	testwait.Must(t, receive(conn, testwait.Deadline))
}

func TestBlackholeSparesNewConnections(t *testing.T) {
	t.Parallel()
	p := echoProxy(t)
	conn := dial(t, p)
	p.Blackhole()
	send(t, conn)
	dial(t, p)
	wantSilence(t, conn)
}
