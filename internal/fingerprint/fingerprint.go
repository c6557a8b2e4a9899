// Package fingerprint turns an object's values into keyed digests, which show
// that a value changed and let nobody without the key test a guess.
package fingerprint

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"slices"
	"strings"
	"sync"

	"github.com/secretbus/secretbus/schema"
)

const (
	// minKeyBytes keeps a key out of reach of guessing: its id is public.
	minKeyBytes = 16
	idBytes     = 8
)

// Sum is an HMAC-SHA-256, cut to 128 bits.
type Sum [16]byte

func (s Sum) String() string { return hex.EncodeToString(s[:]) }

// ParseSum reads what String wrote. Anything else gives a sum that matches nothing.
func ParseSum(text string) (s Sum) {
	if len(text) == 2*len(s) {
		_, _ = hex.Decode(s[:], []byte(text)) // A damaged sum only has to differ.
	}
	return s
}

// Value is one key of an object and what it holds.
type Value struct {
	Name string
	Data []byte
}

// Part is one key of an object and its fingerprint.
type Part struct {
	Name string
	Sum  Sum
}

// Print is the fingerprint of an object's content.
type Print struct {
	KeyID string
	Whole Sum
	// Parts are sorted by name.
	Parts []Part
}

// Find returns where the named key lies in Parts.
func (p *Print) Find(name string) (int, bool) {
	return slices.BinarySearchFunc(p.Parts, name, func(part Part, name string) int { return strings.Compare(part.Name, name) })
}

// Key makes fingerprints. It is safe for concurrent use.
type Key struct {
	id   string
	macs sync.Pool
}

// NewKey wraps a key's bytes.
func NewKey(secret []byte) (*Key, error) {
	if len(secret) < minKeyBytes {
		return nil, fmt.Errorf("a fingerprint key needs at least %d bytes, and this one has %d; make one with `openssl rand -hex 32`",
			minKeyBytes, len(secret))
	}
	secret = slices.Clone(secret)
	k := &Key{macs: sync.Pool{New: func() any { return &mac{Hash: hmac.New(sha256.New, secret)} }}}
	m := k.macs.Get().(*mac)
	m.begin("id")
	id := m.sum()
	k.id = hex.EncodeToString(id[:idBytes])
	return k, nil
}

// ID names the key in events.
func (k *Key) ID() string { return k.id }

// Print fingerprints an object's values, and sorts them. Equal values in two
// objects, or under two names, have unrelated sums.
func (k *Key) Print(o schema.Object, values []Value) Print {
	slices.SortFunc(values, func(a, b Value) int { return strings.Compare(a.Name, b.Name) })
	m := k.macs.Get().(*mac)
	defer k.macs.Put(m)
	kind := o.GroupKind()
	p := Print{KeyID: k.id, Parts: make([]Part, len(values))}
	for i, v := range values {
		m.begin("key", o.Cluster, kind, o.Namespace, o.Name, v.Name)
		m.bytes(v.Data)
		p.Parts[i] = Part{v.Name, m.sum()}
	}
	m.begin("object", o.Cluster, kind, o.Namespace, o.Name)
	for i := range p.Parts {
		m.bytes(p.Parts[i].Sum[:])
	}
	p.Whole = m.sum()
	return p
}

// mac hashes length-prefixed fields, so that no two lists of them read alike.
type mac struct {
	hash.Hash
	scratch []byte
}

func (m *mac) begin(fields ...string) {
	m.Reset()
	m.scratch = m.scratch[:0]
	for _, f := range fields {
		m.scratch = append(binary.BigEndian.AppendUint64(m.scratch, uint64(len(f))), f...)
	}
	m.Write(m.scratch)
}

func (m *mac) bytes(b []byte) {
	m.scratch = binary.BigEndian.AppendUint64(m.scratch[:0], uint64(len(b)))
	m.Write(m.scratch)
	m.Write(b)
}

func (m *mac) sum() Sum {
	m.scratch = m.Sum(m.scratch[:0])
	return Sum(m.scratch)
}
