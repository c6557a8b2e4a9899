package natsconn

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

// DeniedError says that the server's permissions forbid something. The request
// itself gets no answer, and would only time out.
type DeniedError struct{ cause error }

func (e *DeniedError) Error() string {
	_, what, _ := strings.Cut(e.cause.Error(), "Violation ")
	remedy := "use another NATS user, or grant it to this one"
	if strings.Contains(what, ".STREAM.CREATE.") {
		remedy = "run `secretbus init` as a user who may create streams"
	}
	return fmt.Sprintf("NATS denied permission %s; %s", what, remedy)
}

func (e *DeniedError) Unwrap() error { return e.cause }

// explain adds the remedy to a refusal.
func explain(err error) error {
	text := strings.ToLower(err.Error())
	switch {
	case strings.Contains(text, "authorization violation"), strings.Contains(text, "authentication expired"),
		strings.Contains(text, "authentication revoked"):
		return fmt.Errorf("the server refused the login (%w); check --nats-user and its password, --nats-token, --nats-nkey or --nats-creds", err)
	case errors.Is(err, nats.ErrTLS), errors.Is(err, nats.ErrSecureConnWanted), strings.Contains(text, "tls: "):
		return fmt.Errorf("TLS failed (%w); check --nats-ca, --nats-cert and --nats-key", err)
	}
	return err
}

// unreachable reports whether no server answered at all.
func unreachable(err error) bool {
	if errors.Is(err, nats.ErrTLS) {
		return false
	}
	op, ok := errors.AsType[*net.OpError](err)
	return ok && op.Op == "dial" || errors.Is(err, nats.ErrNoServers) || errors.Is(err, io.EOF)
}

// reporter logs what befalls a connection. Each kind of line has an allowance
// of its own, so that a flood of one hides no other.
type reporter struct {
	link, refusals, denials zerolog.Logger
	denied                  func(error)
}

func newReporter(log zerolog.Logger, denied func(error)) *reporter {
	rare := func(perMinute uint32) zerolog.Logger {
		return log.Sample(&zerolog.BurstSampler{Burst: perMinute, Period: time.Minute})
	}
	return &reporter{link: rare(5), refusals: rare(3), denials: rare(5), denied: denied}
}

func (r *reporter) configure(o *nats.Options) error {
	o.DisconnectedErrCB = func(_ *nats.Conn, err error) { r.link.Warn().Err(err).Msg("disconnected from NATS") }
	o.ReconnectedCB = func(*nats.Conn) { r.link.Info().Msg("reconnected to NATS") }
	o.ReconnectErrCB = func(_ *nats.Conn, err error) { r.connectFailed(err) }
	o.AsyncErrorCB = func(_ *nats.Conn, _ *nats.Subscription, err error) { r.serverError(err) }
	return nil
}

// connectFailed leaves a server that is merely away to those who wait for it.
func (r *reporter) connectFailed(err error) {
	if !unreachable(err) {
		r.refusals.Error().Err(explain(err)).Msg("cannot connect to NATS; trying again")
	}
}

func (r *reporter) serverError(err error) {
	switch {
	case !errors.Is(err, nats.ErrPermissionViolation):
		r.link.Warn().Err(explain(err)).Msg("NATS reported an error")
	case r.denied != nil:
		r.denied(&DeniedError{err})
	default:
		r.denials.Error().Err(&DeniedError{err}).Msg("not permitted")
	}
}
