package natstest

import (
	"encoding/json"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/testwait"
)

const lagPrefix = "lagging"

// Lag makes one server act like a cluster whose leader stores messages later
// than the replica that serves a reader. A real cluster does so only by chance.
type Lag struct {
	// JS gets every message from its consumers, but its requests for a message
	// or for the stream's state know nothing past the horizon.
	JS jetstream.JetStream

	conn    *nats.Conn
	stream  string
	horizon atomic.Uint64
	stale   atomic.Int64
}

// NewLag starts with no lag, and lasts as long as the test.
func NewLag(t testing.TB, s *Server, stream string) *Lag {
	t.Helper()
	l := &Lag{conn: NewClient(t, s.URL()).Conn(), stream: stream}
	_, err := l.conn.Subscribe(lagPrefix+".>", l.relay)
	testwait.Must(t, err)
	testwait.Must(t, l.conn.Flush())
	l.JS, err = jetstream.NewWithAPIPrefix(NewClient(t, s.URL()).Conn(), lagPrefix)
	testwait.Must(t, err)
	return l
}

// Set hides the messages after a sequence from the leader. 0 ends the lag.
func (l *Lag) Set(horizon uint64) { l.horizon.Store(horizon) }

// Stale counts the answers that the lag has changed.
func (l *Lag) Stale() int { return int(l.stale.Load()) }

func (l *Lag) relay(m *nats.Msg) {
	call := strings.TrimPrefix(m.Subject, lagPrefix+".")
	subject, horizon := jetstream.DefaultAPIPrefix+call, l.horizon.Load()
	if strings.HasPrefix(call, "$KV.") {
		subject = call
	}
	// A request that fails here gets no answer, and times out.
	switch {
	case horizon > 0 && call == "STREAM.INFO."+l.stream:
		if info, err := ask[jetstream.StreamInfo](l.conn, subject, m.Data); err == nil {
			l.stale.Add(1)
			info.State.LastSeq, info.Config.Replicas = min(info.State.LastSeq, horizon), clusterSize
			respond(m, info)
		}
	case horizon > 0 && call == "STREAM.MSG.GET."+l.stream:
		if answer, err := l.get(subject, m.Data, horizon); err == nil {
			respond(m, answer)
		}
	default:
		_ = l.conn.PublishMsg(&nats.Msg{Subject: subject, Reply: m.Reply, Header: m.Header, Data: m.Data})
	}
}

type getAnswer struct {
	Error   *jetstream.APIError `json:"error,omitempty"`
	Message struct {
		Subject string `json:"subject"`
		Seq     uint64 `json:"seq"`
		Header  []byte `json:"hdrs,omitempty"`
		Data    []byte `json:"data"`
		Time    string `json:"time,omitempty"`
	} `json:"message"`
}

type getQuestion struct {
	Seq     uint64 `json:"seq,omitempty"`
	LastFor string `json:"last_by_subj,omitempty"`
	NextFor string `json:"next_by_subj,omitempty"`
}

func (l *Lag) get(subject string, body []byte, horizon uint64) (getAnswer, error) {
	answer, err := ask[getAnswer](l.conn, subject, body)
	if err != nil || answer.Message.Seq <= horizon {
		return answer, err
	}
	l.stale.Add(1)
	var q getQuestion
	if err := json.Unmarshal(body, &q); err != nil {
		return answer, err
	}
	for seq := horizon; q.LastFor != "" && seq > 0; seq-- {
		body, _ = json.Marshal(getQuestion{Seq: seq, NextFor: q.LastFor})
		if answer, err = ask[getAnswer](l.conn, subject, body); err != nil || answer.Message.Seq == seq {
			return answer, err
		}
	}
	return getAnswer{Error: &jetstream.APIError{Code: 404, ErrorCode: jetstream.JSErrCodeMessageNotFound}}, nil
}

func ask[T any](conn *nats.Conn, subject string, body []byte) (answer T, err error) {
	reply, err := conn.Request(subject, body, testwait.Deadline)
	if err == nil {
		err = json.Unmarshal(reply.Data, &answer)
	}
	return answer, err
}

func respond[T any](m *nats.Msg, answer T) {
	if body, err := json.Marshal(answer); err == nil {
		_ = m.Respond(body)
	}
}
