package rerun

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/secretbus/secretbus/internal/archive"
	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
)

const startTimeout = time.Minute

// WithScratch calls fn with a bus of its own that holds the file's events, since
// the actions look things up in the log. Its server has no port, and is gone
// with its files when fn returns.
func WithScratch(ctx context.Context, file *archive.File, warn eventlog.Warn, fn func(*bus.Bus) error) error {
	dir, err := os.MkdirTemp("", "secretbus-replay-")
	if err != nil {
		return fmt.Errorf("replaying a file into a consumer takes a temporary directory; set TMPDIR: %w", err)
	}
	defer os.RemoveAll(dir)
	srv, err := server.NewServer(&server.Options{DontListen: true, JetStream: true, StoreDir: dir, NoSigs: true, NoLog: true})
	if err != nil {
		return err
	}
	srv.Start()
	defer srv.WaitForShutdown()
	defer srv.Shutdown()
	if !srv.ReadyForConnections(startTimeout) {
		return errors.New("the temporary NATS server did not start")
	}
	nc, err := nats.Connect("", nats.InProcessServer(srv), nats.Timeout(startTimeout))
	if err != nil {
		return err
	}
	defer nc.Close()
	js, err := jetstream.New(nc)
	if err != nil {
		return err
	}
	b := bus.New(js, zerolog.Nop())
	if err := b.Prepare(ctx); err != nil {
		return err
	}
	if _, err := archive.Import(ctx, b, file, archive.ImportOptions{Progress: func(string, int, int) {}, Warn: warn}); err != nil {
		return err
	}
	return fn(b)
}
