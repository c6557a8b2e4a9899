package cleanup

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/secretbus/secretbus/internal/bus"
	"github.com/secretbus/secretbus/schema"
)

// read passes over junk, which is no evidence of anything.
func read(ctx context.Context, b *bus.Bus, q bus.Query, fn func(record)) error {
	return b.Events.Read(ctx, q, func(m bus.Message) error {
		if e, err := schema.Decode(m.Subject, m.Data); err == nil {
			fn(record{e, m.Stored})
		}
		return nil
	})
}

func readSince(ctx context.Context, b *bus.Bus, f schema.Filter, since time.Time, fn func(record)) error {
	return read(ctx, b, bus.Query{Subjects: []string{f.EventSubject()}, After: bus.Position{Stored: since}}, fn)
}

// readHistory returns an object's events, oldest first.
func readHistory(ctx context.Context, b *bus.Bus, o schema.Object) ([]record, error) {
	var history []record
	err := read(ctx, b, bus.Query{Subjects: []string{o.EventSubject()}}, func(e record) {
		e.Data.Keys, e.Data.Removed, e.Data.Changed = nil, nil, nil
		history = append(history, e)
	})
	return history, err
}

// readKeepers returns the other objects that the rule picks and that still
// have a claim on their targets.
func readKeepers(ctx context.Context, b *bus.Bus, r rule, departed schema.Object) ([]schema.Object, error) {
	keepers := map[string]schema.Object{}
	err := read(ctx, b, bus.Query{Subjects: r.subjects(), LastPerSubject: true}, func(e record) {
		if r.keepsTargets(e.Data) {
			keepers[e.Data.Path()] = e.Data.Object
		} else {
			delete(keepers, e.Data.Path())
		}
	})
	delete(keepers, departed.Path())
	return slices.SortedFunc(maps.Values(keepers), func(a, b schema.Object) int { return strings.Compare(a.Path(), b.Path()) }), err
}
