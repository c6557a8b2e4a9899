package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// purgeTimeout allows for the server to walk a large stream.
const purgeTimeout = time.Minute

// Purge removes the messages that match subject and lie below a sequence, and
// returns how many there were. What is stored later is never touched.
func (s *Stream) Purge(ctx context.Context, subject string, below uint64) (uint64, error) {
	// To the server, either left out means "all".
	if subject == "" || below == 0 {
		return 0, errors.New("a purge needs a subject and a sequence")
	}
	body, err := json.Marshal(jetstream.StreamPurgeRequest{Subject: subject, Sequence: below})
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
	defer cancel()
	reply, err := s.bus.js.Conn().RequestWithContext(ctx, s.bus.api("STREAM.PURGE."+s.name), body)
	if err != nil {
		return 0, fmt.Errorf("purge %s: %w", s.name, plain(err))
	}
	var resp struct {
		Error  *jetstream.APIError `json:"error"`
		Purged uint64              `json:"purged"`
	}
	if err = json.Unmarshal(reply.Data, &resp); err == nil && resp.Error != nil {
		err = resp.Error
	}
	if err != nil {
		return 0, fmt.Errorf("purge %s: %w", s.name, err)
	}
	return resp.Purged, nil
}
