package supervise

import (
	"syscall"
	"testing"
)

func TestParseSignal(t *testing.T) {
	for text, want := range map[string]syscall.Signal{
		"HUP": syscall.SIGHUP, "sighup": syscall.SIGHUP, "1": syscall.SIGHUP, "Usr2": syscall.SIGUSR2,
		"": 0, "SIG": 0, "0": 0, "-1": 0, "999": 0, "RELOAD": 0,
	} {
		if got, err := ParseSignal(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
