package source

import (
	"testing"

	"github.com/secretbus/secretbus/internal/testwait"
)

func TestARequestThatHangsGivesUpItsTurn(t *testing.T) {
	s, entered := make(stagger, 1), make(chan func(), 1)
	hung := s.wait(t.Context())
	go func() { entered <- s.wait(t.Context()) }()
	testwait.Receive(t, "the next turn", entered)()
	// Its turn is over, so this must not wait for a place to free.
	hung()
}
