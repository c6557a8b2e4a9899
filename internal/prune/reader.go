package prune

import (
	"fmt"
	"strings"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/internal/eventlog"
	"github.com/secretbus/secretbus/internal/ledger"
)

// reader is a consumer, as far as it has a claim on the log.
type reader struct {
	ledger.State
	// open holds the subjects with work under way, held, or in the dead letters.
	open map[string]bool
	// cleansUp marks the built-in cleanup, whose breaker counts the log's deletions.
	cleansUp bool
	// The two reasons that it may give for keeping a message.
	unfinished, counting string
}

func newReader(c ledger.Summary) reader {
	who := fmt.Sprintf("consumer %s of cluster %s", c.Name, c.Cluster)
	r := reader{
		State:      c.State,
		open:       map[string]bool{},
		cleansUp:   strings.TrimSuffix(c.Name, "-dry-run") == "cleanup",
		unfinished: who + " has not finished with them",
		counting:   who + " has a deletion of their kind to finish, and its breaker counts them",
	}
	for subject := range c.Pending {
		r.open[subject] = true
	}
	for _, h := range c.Held {
		r.open[h.Event.Data.EventSubject()] = true
	}
	for _, letter := range c.Letters {
		if letter.Event != nil {
			r.open[letter.Subject] = true
		}
	}
	return r
}

// needs reports whether the consumer may still be handed the message, or look it up.
func (c reader) needs(r eventlog.Record) bool {
	// The time decides too, since sequences are used again after a restore.
	unread := c.Snapshot || r.After(c.Cursor) || r.Stored.After(c.Cursor.Stored)
	return c.open[r.Subject] || (unread && bus.AnyCovers(c.Subjects, r.Subject))
}
