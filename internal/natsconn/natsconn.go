// Package natsconn opens the program's connection to NATS. No error or log
// line of its own holds a credential.
package natsconn

import (
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

var domainName = regexp.MustCompile(`^[^\s.*>]*$`)

// Options says where the bus is and how to get in.
type Options struct {
	// URL is one or more servers, separated by commas.
	URL string
	// Domain is the JetStream domain of the streams, if not the server's own.
	Domain string
	Login  Login
	TLS    TLS
	// Name shows in the server's list of connections.
	Name string
	// Wait returns at once with a connection that keeps trying, where the
	// server is not up yet or refuses the login.
	Wait bool
	// Denied, if set, receives each [*DeniedError] in place of the log.
	Denied func(error)
}

// Connect returns a connection that reconnects for ever, reading its files
// again each time. The caller closes it.
func Connect(o Options, log zerolog.Logger) (jetstream.JetStream, error) {
	servers, err := Redact(o.URL)
	if err != nil {
		return nil, err
	}
	if !domainName.MatchString(o.Domain) {
		return nil, fmt.Errorf("--nats-domain: %q is not a domain; write the jetstream.domain of the server that holds the streams", o.Domain)
	}
	if err := o.Login.check(hasCredentials(o.URL)); err != nil {
		return nil, err
	}
	secure, err := o.TLS.options()
	if err != nil {
		return nil, err
	}
	report := newReporter(log.With().Str("nats", servers).Logger(), o.Denied)
	login := &authenticator{login: o.Login, failed: report.connectFailed}
	if login.current, err = o.Login.read(); err != nil {
		return nil, err
	}
	nc, err := nats.Connect(o.URL, append(secure,
		login.configure,
		report.configure,
		nats.Name(o.Name),
		nats.RetryOnFailedConnect(o.Wait),
		nats.Timeout(o.handshakeTimeout()),
		nats.MaxReconnects(-1),
		nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250*time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 250*time.Millisecond),
		// A write made while away must fail now, not arrive late.
		nats.ReconnectBufSize(-1),
		// A stalled connection is given up within seconds.
		nats.PingInterval(2*time.Second),
		nats.MaxPingsOutstanding(2),
		nats.FlusherTimeout(10*time.Second),
		nats.NoCallbacksAfterClientClose(),
	)...)
	if err != nil {
		if err = explain(err); unreachable(err) {
			err = fmt.Errorf("%w; start `secretbus run`, or check --nats", err)
		}
		return nil, fmt.Errorf("connect to NATS at %s: %w", servers, err)
	}
	login.conn.Store(nc)
	js, err := jetStream(nc, o.Domain)
	if err != nil {
		nc.Close()
	}
	return js, err
}

// handshakeTimeout is short where there will be another attempt.
func (o Options) handshakeTimeout() time.Duration {
	if o.Wait {
		return nats.DefaultTimeout
	}
	return 10 * time.Second
}

func jetStream(nc *nats.Conn, domain string) (jetstream.JetStream, error) {
	if domain == "" {
		return jetstream.New(nc)
	}
	return jetstream.NewWithDomain(nc, domain)
}
