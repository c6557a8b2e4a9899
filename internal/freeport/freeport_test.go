package freeport

import (
	"net"
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
)

func TestPortStaysClaimedWhileNothingListens(t *testing.T) {
	addr, err := Addr()
	testwait.Must(t, err)
	listener, err := net.Listen("tcp", addr)
	testwait.Must(t, err)
	testwait.Must(t, listener.Close())

	mu.Lock()
	defer mu.Unlock()
	if claim(addr) {
		t.Errorf("%s was claimed twice", addr)
	}
}
