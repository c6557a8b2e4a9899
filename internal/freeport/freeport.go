// Package freeport hands out loopback ports to servers under test.
package freeport

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Host is the address that every port is reserved on.
const Host = "127.0.0.1"

// The range lies below the ephemeral ports of Linux and macOS, so the kernel
// never gives a stopped server's port to an outgoing connection.
const (
	first = 20000
	count = 10000
)

var (
	mu sync.Mutex
	// claims keeps the sockets from being collected, which would close them.
	claims []net.PacketConn
)

// Port returns a TCP port that no other caller, in any process, is given
// until this process ends. A server can therefore stop and come back on it.
func Port() (int, error) {
	mu.Lock()
	defer mu.Unlock()
	offset := rand.IntN(count)
	for i := range count {
		port := first + (offset+i)%count
		if claim(join(port)) {
			return port, nil
		}
	}
	return 0, errors.New("no free loopback port")
}

// Addr is Port as host:port.
func Addr() (string, error) {
	port, err := Port()
	if err != nil {
		return "", err
	}
	return join(port), nil
}

// claim uses the UDP port of the same number as a lock on the TCP port: all
// processes see it, and the kernel releases it however its holder dies.
func claim(addr string) bool {
	lock, err := net.ListenPacket("udp", addr)
	if err != nil {
		return false
	}
	probe, err := net.Listen("tcp", addr)
	if err != nil {
		_ = lock.Close()
		return false
	}
	_ = probe.Close()
	claims = append(claims, lock)
	return true
}

func join(port int) string { return net.JoinHostPort(Host, strconv.Itoa(port)) }
