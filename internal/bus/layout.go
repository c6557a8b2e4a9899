package bus

import (
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/schema"
)

const (
	// formatKey, in a stream's metadata, versions what the stream stores.
	formatKey = "secretbus.io/format"
	format    = "1"

	historyPerObject = 1000
	outcomeAge       = 90 * 24 * time.Hour
	// No guarantee rests on message ids, so the server need not remember them long.
	duplicateWindow = 10 * time.Second
	// minMessageBytes fits the largest event with its headers, or inside a dead letter.
	minMessageBytes = schema.MaxEventBytes + 32<<10
)

// layout lists every stream as it is created.
//
// Direct gets stay off: they may be answered by a stale replica, and let a
// reader store a message of its choice on any subject. Rollups stay off: they
// let the writer of one subject erase all the others.
func (b *Bus) layout() []jetstream.StreamConfig {
	base := func(s *Stream, description string, perSubject int64) jetstream.StreamConfig {
		return jetstream.StreamConfig{
			Name:              s.name,
			Description:       description,
			Subjects:          []string{s.subjects},
			Storage:           jetstream.FileStorage,
			Discard:           jetstream.DiscardNew,
			MaxMsgsPerSubject: perSubject,
			Duplicates:        duplicateWindow,
			Metadata:          map[string]string{formatKey: format},
		}
	}
	bucket := func(k *Bucket, description string) jetstream.StreamConfig {
		c := base(k.stream, description, 1)
		c.AllowMsgTTL, c.DenyDelete = true, true
		return c
	}
	outcomes := base(b.Outcomes, "secretbus: what consumers did", historyPerObject)
	outcomes.MaxAge, outcomes.Discard = outcomeAge, jetstream.DiscardOld
	return []jetstream.StreamConfig{
		base(b.Events, "secretbus: the log of events", historyPerObject),
		outcomes,
		bucket(b.Clusters, "secretbus: clusters and their producers"),
		bucket(b.Watches, "secretbus: watches declared on demand"),
		bucket(b.Consumers, "secretbus: consumers' positions, held work and dead letters"),
	}
}

// RefusedError says that the server or a stream is set up in a way that would
// break a promise. Waiting does not mend it.
type RefusedError struct{ reason string }

func (e *RefusedError) Error() string { return e.reason }

// checkSettings accepts whatever an operator changed, unless it loses data.
func checkSettings(have, want jetstream.StreamConfig) error {
	// Outcomes are a report. How long they stay is the operator's choice.
	keeps := want.MaxAge == 0
	for _, c := range []struct {
		broken          bool
		setting, remedy string
	}{
		{have.Metadata[formatKey] != "" && have.Metadata[formatKey] != format,
			"metadata " + formatKey, "a later release wrote it; upgrade secretbus"},
		{!slices.Contains(have.Subjects, want.Subjects[0]),
			"subjects", "they must include " + want.Subjects[0]},
		{have.SubjectTransform != nil, "subject_transform", "it moves messages off their subjects; remove it"},
		{have.Retention != jetstream.LimitsPolicy, "retention", "it drops messages once read; make the stream again with limits"},
		{have.NoAck, "no_ack", "writes cannot be confirmed; turn it off"},
		{have.Sealed, "sealed", "nothing can be written; restore the stream from a backup"},
		{have.DiscardNewPerSubject, "discard_new_per_subject", "a busy object's changes would be refused; turn it off"},
		{have.MaxMsgSize > 0 && have.MaxMsgSize < minMessageBytes,
			"max_msg_size", fmt.Sprintf("a large object would not fit; set it to -1 or at least %d", minMessageBytes)},
		{want.AllowMsgTTL && !have.AllowMsgTTL, "allow_msg_ttl", "entries could not expire; turn it on"},
		{keeps && have.Storage != jetstream.FileStorage, "storage", "memory is lost on a restart; make the stream again with file storage"},
		{keeps && have.PersistMode == jetstream.AsyncPersistMode, "persist_mode", "a confirmed write could be lost; make the stream again with the default"},
		{keeps && have.MaxAge > 0, "max_age", "it would expire an object's last message; set it to 0"},
		{keeps && have.Discard == jetstream.DiscardOld && (have.MaxBytes > 0 || have.MaxMsgs > 0),
			"discard", "with max_bytes or max_msgs, old would evict an object's last message; set it to new"},
	} {
		if c.broken {
			return &RefusedError{fmt.Sprintf("stream %s: setting %s is refused: %s", have.Name, c.setting, c.remedy)}
		}
	}
	return nil
}
