// Package natsconn opens the program's connection to NATS.
package natsconn

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

// Options says where the bus is and how to get in.
type Options struct {
	// URL is one or more servers, separated by commas.
	URL string
	// Name shows in the server's list of connections.
	Name string
	// Wait returns at once with a connection that keeps trying, where the
	// server is not up yet.
	Wait bool
}

// Connect returns a connection that reconnects for ever. The caller closes it.
func Connect(o Options, log zerolog.Logger) (jetstream.JetStream, error) {
	servers, err := Redact(o.URL)
	if err != nil {
		return nil, err
	}
	log = log.With().Str("nats", servers).Logger()
	rare := log.Sample(&zerolog.BurstSampler{Burst: 5, Period: time.Minute})
	nc, err := nats.Connect(o.URL,
		nats.Name(o.Name),
		nats.RetryOnFailedConnect(o.Wait),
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
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { rare.Warn().Err(err).Msg("disconnected from NATS") }),
		nats.ReconnectHandler(func(*nats.Conn) { rare.Info().Msg("reconnected to NATS") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { rare.Warn().Err(err).Msg("NATS reported an error") }),
	)
	if err != nil {
		return nil, fmt.Errorf("connect to NATS at %s: %w; start `secretbus run`, or check --nats", servers, err)
	}
	js, err := jetstream.New(nc)
	if err != nil {
		nc.Close()
	}
	return js, err
}

// Redact returns the servers in a URL list without their credentials.
func Redact(list string) (string, error) {
	var servers []string
	for server := range strings.SplitSeq(list, ",") {
		if server = strings.TrimSpace(server); !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		// The parser's own error would quote the URL.
		u, err := url.Parse(server)
		if err != nil || u.Hostname() == "" || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", errors.New("--nats is not a URL; write nats://HOST:PORT, with any special character in a password percent-encoded")
		}
		servers = append(servers, u.Scheme+"://"+u.Host)
	}
	return strings.Join(servers, ","), nil
}
