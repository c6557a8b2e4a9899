package schema

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"time"
)

// decodeQuickly reads an event in the form that producers write, several times
// faster than encoding/json: compact, with known fields and plain ASCII text.
// It gives up on anything else, and otherwise gives the very same result.
func decodeQuickly(payload []byte) (e Event, ok bool) {
	if !plainText(payload) {
		return e, false
	}
	s := scanner{input: payload}
	for name := range s.members {
		switch string(name) {
		case "specversion":
			e.SpecVersion = s.textLike(specVersion)
		case "id":
			e.ID = s.text()
		case "source":
			e.Source = s.text()
		case "subject":
			e.Subject = s.text()
		case "type":
			e.Type = Type(s.textLike(string(TypeUpdated)))
		case "time":
			e.Time = s.time()
		case "datacontenttype":
			e.DataContentType = s.textLike(dataContentType)
		case "data":
			s.data(&e.Data)
		default:
			s.fail()
		}
	}
	return e, !s.failed && s.at == len(payload)
}

func (s *scanner) data(d *Data) {
	for name := range s.members {
		switch string(name) {
		case "cluster":
			d.Cluster = s.text()
		case "apiVersion":
			d.APIVersion = s.textLike("v1")
		case "kind":
			d.Kind = s.textLike("Secret")
		case "namespace":
			d.Namespace = s.text()
		case "name":
			d.Name = s.text()
		case "uid":
			d.UID = s.text()
		case "resourceVersion":
			d.ResourceVersion = s.text()
		case "createdAt":
			d.CreatedAt = s.time()
		case "version":
			d.Version = s.positive()
		case "state":
			d.State = State(s.textLike(string(StatePresent)))
		case "keyId":
			d.KeyID = s.text()
		case "fingerprint":
			d.Fingerprint = s.text()
		case "changedAt":
			d.ChangedAt = s.time()
		case "keys":
			readMap(s, &d.Keys, (*scanner).key)
		case "changed":
			d.Changed = s.texts()
		case "removed":
			readMap(s, &d.Removed, (*scanner).time)
		case "labels":
			readMap(s, &d.Labels, (*scanner).text)
		default:
			// The fields that few events have take the slow way.
			s.fail()
		}
	}
}

func (s *scanner) key() (k Key) {
	for name := range s.members {
		switch string(name) {
		case "fingerprint":
			k.Fingerprint = s.text()
		case "changedAt":
			k.ChangedAt = s.time()
		default:
			s.fail()
		}
	}
	return k
}

// scanner reads compact JSON. Once it has failed, it reads nothing more.
type scanner struct {
	input  []byte
	at     int
	failed bool
}

func (s *scanner) fail() { s.at, s.failed = len(s.input), true }

func (s *scanner) skip(c byte) bool {
	if s.at == len(s.input) || s.input[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) need(c byte) {
	if !s.skip(c) {
		s.fail()
	}
}

// members yields each name of an object that is not empty. The caller reads its value.
func (s *scanner) members(yield func(name []byte) bool) {
	s.need('{')
	for more := true; more; more = s.skip(',') {
		name := s.quoted()
		if s.need(':'); s.failed || !yield(name) {
			return
		}
	}
	s.need('}')
}

func readMap[V any](s *scanner, m *map[string]V, value func(*scanner) V) {
	if *m == nil {
		*m = map[string]V{}
	}
	for name := range s.members {
		(*m)[string(name)] = value(s)
	}
}

// plainText reports whether all is ASCII with no control character and no
// backslash, so that the next quote ends any string. It tests eight bytes at a time.
func plainText(text []byte) bool {
	const ones = 0x0101010101010101
	if bytes.IndexByte(text, '\\') >= 0 {
		return false
	}
	var high uint64
	for ; len(text) >= 8; text = text[8:] {
		// A byte below the space borrows, which sets its high bit.
		word := binary.LittleEndian.Uint64(text)
		high |= word | (word - ones*' ')
	}
	for _, c := range text {
		high |= uint64(c | (c - ' '))
	}
	return high&(ones*0x80) == 0
}

// quoted returns what lies between the quotes of a string.
func (s *scanner) quoted() []byte {
	s.need('"')
	end := bytes.IndexByte(s.input[s.at:], '"')
	if end < 0 {
		s.fail()
		return nil
	}
	text := s.input[s.at : s.at+end]
	s.at += end + 1
	return text
}

func (s *scanner) text() string { return string(s.quoted()) }

// textLike saves the allocation when the text is the usual one.
func (s *scanner) textLike(usual string) string {
	if text := s.quoted(); string(text) != usual {
		return string(text)
	}
	return usual
}

func (s *scanner) texts() (all []string) {
	s.need('[')
	for more := true; more; more = s.skip(',') {
		all = append(all, s.text())
	}
	s.need(']')
	return all
}

func (s *scanner) time() (t time.Time) {
	if t.UnmarshalText(s.quoted()) != nil {
		s.fail()
	}
	return t
}

func (s *scanner) positive() uint64 {
	rest, end := s.input[s.at:], 0
	for end < len(rest) && rest[end] >= '0' && rest[end] <= '9' {
		end++
	}
	n, err := strconv.ParseUint(string(rest[:end]), 10, 64)
	if err != nil || rest[0] == '0' {
		s.fail()
		return 0
	}
	s.at += end
	return n
}
