package bus_test

import (
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/natstest"
	"github.com/secretbus/secretbus/internal/testwait"
)

func TestLimitEventsEvictsNothing(t *testing.T) {
	t.Parallel()
	ctx, js := t.Context(), natstest.New(t).JS
	b := bus.New(js, zerolog.Nop())
	testwait.Must(t, b.Prepare(ctx))
	for range 4 {
		_, err := js.Publish(ctx, "secretbus.v1.events.prod.secret.a.b", make([]byte, 1000))
		testwait.Must(t, err)
	}
	testwait.Must(t, b.LimitEvents(ctx, 1<<20))
	for limit, want := range map[int64]string{2000: "would evict", 1 << 60: "that much room"} {
		if err := b.LimitEvents(ctx, limit); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("limit %d: got %v, want %q", limit, err, want)
		}
	}
	testwait.Must(t, b.Prepare(ctx))
	info, err := b.Events.Info(ctx)
	testwait.Must(t, err)
	if info.Config.MaxBytes != 1<<20 || info.State.Msgs != 4 {
		t.Errorf("got max_bytes %d and %d events, want 1 MiB and 4", info.Config.MaxBytes, info.State.Msgs)
	}
}
