package schema

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// The streams, and the subjects that they store.
const (
	EventStream   = "SECRETBUS_EVENTS"
	EventSubjects = eventPrefix + ">"

	OutcomeStream   = "SECRETBUS_OUTCOMES"
	OutcomeSubjects = outcomePrefix + ">"
)

const (
	eventPrefix   = "secretbus.v1.events."
	outcomePrefix = "secretbus.v1.outcomes."

	maxToken  = 320
	keptToken = 280
	upperHex  = "0123456789ABCDEF"
)

// Token escapes text as one subject token: "." becomes "_", any other byte
// outside a-z, 0-9 and "-" becomes "=XX", and no text at all is "_". A token
// over 320 bytes keeps its first 280, then "==" and 32 hex digits of the
// text's SHA-256.
func Token(text string) string {
	if text == "" {
		return "_"
	}
	if len(text) <= maxToken && plain(text) {
		return text
	}
	token := make([]byte, 0, len(text)+8)
	for _, c := range []byte(text) {
		switch {
		case plainByte(c):
			token = append(token, c)
		case c == '.':
			token = append(token, '_')
		default:
			token = append(token, '=', upperHex[c>>4], upperHex[c&0xf])
		}
	}
	if len(token) > maxToken {
		sum := sha256.Sum256([]byte(text))
		return string(token[:keptToken]) + "==" + hex.EncodeToString(sum[:16])
	}
	return string(token)
}

func plain(text string) bool {
	for i := range len(text) {
		if !plainByte(text[i]) {
			return false
		}
	}
	return true
}

func plainByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= '0' && c <= '9' || c == '-'
}

// EventSubject is the NATS subject that holds the object's events.
func (o Object) EventSubject() string {
	return o.subject(eventPrefix)
}

func (o Object) subject(prefix string) string {
	return prefix + Token(o.Cluster) + "." + Token(o.GroupKind()) + "." + Token(o.Namespace) + "." + Token(o.Name)
}

// Filter picks objects. An empty field matches everything, and a set one is
// plain text: "*" matches only the name "*".
type Filter struct {
	Cluster string
	// Kind is "kind" or "kind.group", in any case.
	Kind      string
	Namespace string
	Name      string
}

// EventSubject is the NATS subject filter for the picked objects' events.
func (f Filter) EventSubject() string {
	return eventPrefix + f.tokens()
}

// OutcomeSubject is the NATS subject filter for what any consumer, on any
// cluster, did about the picked objects.
func (f Filter) OutcomeSubject() string {
	return outcomePrefix + "*.*." + f.tokens()
}

func (f Filter) tokens() string {
	parts := []string{f.Cluster, strings.ToLower(f.Kind), f.Namespace, f.Name}
	for i, part := range parts {
		if part == "" {
			parts[i] = "*"
		} else {
			parts[i] = Token(part)
		}
	}
	return strings.Join(parts, ".")
}
