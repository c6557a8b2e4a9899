package bus

import (
	"context"
	"errors"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/retry"
)

// An import sets ImportKey in the Clusters bucket before its first message,
// and deletes it after its last. Each of its messages carries ImportHeader,
// with a value of that run's own, so that a live reader knows to look.
const (
	ImportKey    = "import"
	ImportHeader = "Secretbus-Import"
)

// ErrImporting says that the log is only partly imported.
var ErrImporting = errors.New("an import is under way or was interrupted; run `secretbus import` again to finish it")

// CheckImport returns [ErrImporting] while the log is only partly imported.
func (b *Bus) CheckImport(ctx context.Context) error {
	e, err := b.Clusters.Get(ctx, ImportKey)
	if err == nil && e.Value != nil {
		return ErrImporting
	}
	return err
}

// AwaitImport blocks while the log is only partly imported.
func (b *Bus) AwaitImport(ctx context.Context) error {
	return retry.Until(ctx, b.log, "the whole log", func() error {
		err := b.CheckImport(ctx)
		if final(err) || errors.Is(err, jetstream.ErrStreamNotFound) {
			return backoff.Permanent(err)
		}
		return err
	})
}
