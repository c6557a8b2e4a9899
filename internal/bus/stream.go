package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/secretbus/secretbus/internal/retry"
)

const behindPoll = 50 * time.Millisecond

// Stream is one JetStream stream.
type Stream struct {
	bus      *Bus
	name     string
	subjects string
}

// Position is a place in a stream. Sequences are used again after a restore,
// so the time of storing goes with them. With Seq 0, only the time counts; the
// zero Position lies before everything.
type Position struct {
	Seq    uint64    `json:"seq,omitempty"`
	Stored time.Time `json:"stored,omitzero"`
}

// After reports whether p lies later in the stream than q.
func (p Position) After(q Position) bool {
	if p.Seq != 0 && q.Seq != 0 {
		return p.Seq > q.Seq
	}
	return p.Stored.After(q.Stored)
}

// Message is a stored message.
type Message struct {
	Position
	Subject string
	Header  nats.Header
	Data    []byte
	// Pending counts the messages that a reader had still to get after this one.
	Pending uint64
}

// Info asks for the stream's settings and state.
func (s *Stream) Info(ctx context.Context) (*jetstream.StreamInfo, error) {
	return s.bus.info(ctx, s.name)
}

// Last returns the newest message that matches subject, or [ErrNotFound]. Like
// Next, it is answered by the stream's leader, which has every acknowledged
// write but may lack what a reader has just been given; see [Stream.Reached].
func (s *Stream) Last(ctx context.Context, subject string) (Message, error) {
	return s.get(ctx, getRequest{LastFor: subject})
}

// Next returns the oldest message after a position that matches subject, or
// [ErrNotFound].
func (s *Stream) Next(ctx context.Context, subject string, after Position) (Message, error) {
	if after.Seq == 0 && !after.Stored.IsZero() {
		return s.get(ctx, getRequest{NextFor: subject, StartTime: after.Stored.Add(time.Nanosecond)})
	}
	return s.get(ctx, getRequest{NextFor: subject, Seq: after.Seq + 1})
}

// Reached returns nil if the leader has stored all up to p, and else [ErrBehind].
// A reader may be served by a replica that stores a message before the leader
// does, so the leader's "there is none" covers p only after this has passed.
func (s *Stream) Reached(ctx context.Context, p Position) error {
	if p.Seq == 0 {
		return nil
	}
	info, err := s.Info(ctx)
	if err == nil && info.State.LastSeq < p.Seq {
		return ErrBehind
	}
	return err
}

// Holds reports whether the stream is still the one in which p was read. It
// gives a leader that is behind its replicas some seconds to catch up.
func (s *Stream) Holds(ctx context.Context, p Position) (bool, error) {
	for deadline := time.Now().Add(requestTimeout); ; {
		holds, err := s.holds(ctx, p)
		if !errors.Is(err, ErrBehind) {
			return holds, err
		}
		if time.Now().After(deadline) {
			return false, nil
		}
		if err := retry.Sleep(ctx, behindPoll); err != nil {
			return false, err
		}
	}
}

func (s *Stream) holds(ctx context.Context, p Position) (bool, error) {
	if p.Seq == 0 {
		return true, nil
	}
	m, err := s.get(ctx, getRequest{Seq: p.Seq})
	if !errors.Is(err, ErrNotFound) {
		return err == nil && m.Stored.Equal(p.Stored), err
	}
	// Retention or a prune may have taken just that message.
	info, err := s.Info(ctx)
	if err != nil {
		return false, err
	}
	remade := info.Created.After(p.Stored)
	if !remade && info.Config.Replicas > 1 && info.State.LastSeq < p.Seq {
		return false, ErrBehind
	}
	if remade || p.Seq < info.State.FirstSeq || p.Seq > info.State.LastSeq {
		return false, nil
	}
	// The sequence may have been stored since the first look, and not for the first time.
	if m, err = s.get(ctx, getRequest{Seq: p.Seq}); errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return err == nil && m.Stored.Equal(p.Stored), err
}

type getRequest struct {
	Seq       uint64    `json:"seq,omitempty"`
	LastFor   string    `json:"last_by_subj,omitempty"`
	NextFor   string    `json:"next_by_subj,omitempty"`
	StartTime time.Time `json:"start_time,omitzero"`
}

type getResponse struct {
	Error   *jetstream.APIError `json:"error"`
	Message struct {
		Subject string    `json:"subject"`
		Seq     uint64    `json:"seq"`
		Header  []byte    `json:"hdrs"`
		Data    []byte    `json:"data"`
		Time    time.Time `json:"time"`
	} `json:"message"`
}

// get calls the API itself: the client library would switch to a direct get,
// which a stale replica may answer, wherever an operator has allowed those.
func (s *Stream) get(ctx context.Context, req getRequest) (Message, error) {
	body, err := json.Marshal(req)
	if err != nil {
		return Message{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := s.bus.js.Conn().RequestWithContext(ctx, s.bus.api("STREAM.MSG.GET."+s.name), body)
	if err != nil {
		return Message{}, fmt.Errorf("read %s: %w", s.name, plain(err))
	}
	var resp getResponse
	if err := json.Unmarshal(reply.Data, &resp); err != nil {
		return Message{}, fmt.Errorf("read %s: %w", s.name, err)
	}
	if resp.Error != nil {
		if resp.Error.ErrorCode == jetstream.JSErrCodeMessageNotFound {
			return Message{}, ErrNotFound
		}
		return Message{}, fmt.Errorf("read %s: %w", s.name, resp.Error)
	}
	m := resp.Message
	msg := Message{Position: Position{m.Seq, m.Time}, Subject: m.Subject, Data: m.Data}
	if len(m.Header) > 0 {
		// Junk with unreadable headers is still a message at its sequence.
		msg.Header, _ = nats.DecodeHeadersMsg(m.Header)
	}
	return msg, nil
}
