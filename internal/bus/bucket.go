package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	operationHeader = "KV-Operation"
	// markerLife is how long a deletion stays visible to watchers.
	markerLife = 10 * time.Minute
)

// Bucket is a standard NATS key-value bucket, read through [Stream] so that it
// shares its guarantees. Build keys from schema.Token parts joined by dots.
type Bucket struct {
	stream *Stream
	prefix string
}

func newBucket(b *Bus, name string) *Bucket {
	prefix := "$KV." + name + "."
	return &Bucket{stream: &Stream{bus: b, name: "KV_" + name, subjects: prefix + ">"}, prefix: prefix}
}

// Entry is a key and what it holds.
type Entry struct {
	Key string
	// Value is nil for a key that is missing or deleted.
	Value []byte
	// Revision is what [Bucket.Swap] needs, for a missing key too.
	Revision uint64
	// Stored is when it was written, by the server's clock.
	Stored time.Time
}

// Decode reads an entry's JSON value.
func Decode[T any](e Entry) (T, error) {
	var v T
	if err := json.Unmarshal(e.Value, &v); err != nil {
		return v, fmt.Errorf("key %s: %w", e.Key, err)
	}
	return v, nil
}

func (k *Bucket) entry(m Message) Entry {
	e := Entry{Key: strings.TrimPrefix(m.Subject, k.prefix), Revision: m.Seq, Stored: m.Stored}
	if len(m.Data) > 0 && m.Header.Get(operationHeader) == "" {
		e.Value = m.Data
	}
	return e
}

// Get reads a key from the leader. A missing key is no error: its Value is nil.
func (k *Bucket) Get(ctx context.Context, key string) (Entry, error) {
	m, err := k.stream.Last(ctx, k.prefix+key)
	if errors.Is(err, ErrNotFound) {
		return Entry{Key: key}, nil
	}
	return k.entry(m), err
}

// Now returns the server's clock, against which [Entry.Stored] can be aged.
func (k *Bucket) Now(ctx context.Context) (time.Time, error) {
	info, err := k.stream.Info(ctx)
	if err != nil {
		return time.Time{}, err
	}
	return info.TimeStamp, nil
}

// Put stores value as JSON. With a ttl, of a second or more, the server drops
// the key when that has passed; watchers are not told.
func (k *Bucket) Put(ctx context.Context, key string, value any, ttl time.Duration) error {
	var opts []jetstream.PublishOpt
	if ttl > 0 {
		opts = append(opts, jetstream.WithMsgTTL(ttl))
	}
	_, err := k.put(ctx, key, value, opts...)
	return err
}

// Swap stores value as JSON if the key is still at revision, and returns the
// new revision or [ErrConflict].
func (k *Bucket) Swap(ctx context.Context, key string, value any, revision uint64) (uint64, error) {
	return k.put(ctx, key, value, jetstream.WithExpectLastSequencePerSubject(revision))
}

// Delete removes a key, which need not exist.
func (k *Bucket) Delete(ctx context.Context, key string) error {
	return k.remove(ctx, key)
}

// DeleteIf removes a key that is still at revision, or returns [ErrConflict].
func (k *Bucket) DeleteIf(ctx context.Context, key string, revision uint64) error {
	return k.remove(ctx, key, jetstream.WithExpectLastSequencePerSubject(revision))
}

func (k *Bucket) put(ctx context.Context, key string, value any, opts ...jetstream.PublishOpt) (uint64, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return 0, fmt.Errorf("key %s: %w", key, err)
	}
	return k.write(ctx, key, &nats.Msg{Data: data}, opts)
}

func (k *Bucket) remove(ctx context.Context, key string, opts ...jetstream.PublishOpt) error {
	marker := &nats.Msg{Header: nats.Header{operationHeader: {"DEL"}}}
	_, err := k.write(ctx, key, marker, append(opts, jetstream.WithMsgTTL(markerLife)))
	return err
}

func (k *Bucket) write(ctx context.Context, key string, msg *nats.Msg, opts []jetstream.PublishOpt) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	msg.Subject = k.stream.bus.domainPrefix() + k.prefix + key
	ack, err := k.stream.bus.js.PublishMsg(ctx, msg, opts...)
	switch {
	case IsConflict(err):
		return 0, ErrConflict
	case err != nil:
		return 0, fmt.Errorf("write %s%s: %w", k.prefix, key, plain(err))
	}
	return ack.Sequence, nil
}

// List returns the keys that match any filter and hold a value, sorted.
func (k *Bucket) List(ctx context.Context, filters ...string) ([]Entry, error) {
	found := entries{}
	err := k.stream.Read(ctx, k.query(filters), func(m Message) error {
		found.apply(k.entry(m))
		return nil
	})
	return found.sorted(), err
}

// Watch calls reset with all that matches the filters, then change with each
// write or deletion. If the bucket is wiped or restored, it calls reset again.
// It returns when ctx ends or [Bus.Prepare] fails.
func (k *Bucket) Watch(ctx context.Context, filters []string, reset func([]Entry), change func(Entry)) error {
	for {
		initial := entries{}
		q := k.query(filters)
		q.CaughtUp = func() {
			reset(initial.sorted())
			initial = nil
		}
		err := k.stream.Follow(ctx, q, func(m Message) error {
			if initial != nil {
				initial.apply(k.entry(m))
			} else {
				change(k.entry(m))
			}
			return nil
		})
		if !errors.Is(err, ErrRewound) {
			return err
		}
		if err := k.stream.bus.Prepare(ctx); err != nil {
			return err
		}
	}
}

func (k *Bucket) query(filters []string) Query {
	q := Query{LastPerSubject: true}
	for _, f := range filters {
		q.Subjects = append(q.Subjects, k.prefix+f)
	}
	return q
}

type entries map[string]Entry

func (es entries) apply(e Entry) {
	if e.Value == nil {
		delete(es, e.Key)
	} else {
		es[e.Key] = e
	}
}

func (es entries) sorted() []Entry {
	return slices.SortedFunc(maps.Values(es), func(a, b Entry) int { return strings.Compare(a.Key, b.Key) })
}
