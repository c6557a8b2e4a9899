package main

import (
	"errors"
	"os"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/spf13/pflag"

	"github.com/secretbus/secretbus/internal/embedded"
	"github.com/secretbus/secretbus/internal/natsconn"
)

func (s *session) natsFlags(f *pflag.FlagSet) {
	login, tls := &s.nats.Login, &s.nats.TLS
	f.StringVar(&s.nats.URL, "nats", "", "NATS `URL`s, separated by commas (default NATS_URL, else the server inside \"secretbus run\")")
	f.StringVar(&s.nats.Domain, "nats-domain", "", "JetStream `domain` of the streams, when connected through a leaf node")
	f.StringVar(&login.CredsFile, "nats-creds", "", "NATS credentials `file`, with a user JWT and its seed")
	f.StringVar(&login.NKey.File, "nats-nkey", "", "`file` with a user's NKey seed")
	f.StringVar(&login.User, "nats-user", "", "NATS user `name`")
	f.StringVar(&login.Password.Value, "nats-password", "", "NATS `password`; ps shows flags, so prefer the variable or the file")
	f.StringVar(&login.Password.File, "nats-password-file", "", "`file` with the NATS password")
	f.StringVar(&login.Token.Value, "nats-token", "", "NATS `token`; ps shows flags, so prefer the variable or the file")
	f.StringVar(&login.Token.File, "nats-token-file", "", "`file` with the NATS token")
	f.StringVar(&tls.CA, "nats-ca", "", "PEM `file` of the CAs that sign the NATS server's certificate (default the system's)")
	f.StringVar(&tls.Cert, "nats-cert", "", "PEM `file` of the client certificate, for mutual TLS")
	f.StringVar(&tls.Key, "nats-key", "", "PEM `file` of the client certificate's key")
}

// takeNATSEnvironment falls back on NATS_URL, and then removes the bus's
// credentials from the environment, which child processes would inherit.
func (s *session) takeNATSEnvironment() error {
	addresses := []string{"SECRETBUS_NATS"}
	// A NATS_URL that we do not use belongs to the child.
	if s.nats.URL == "" {
		s.nats.URL, addresses = os.Getenv("NATS_URL"), append(addresses, "NATS_URL")
	}
	var errs []error
	for _, name := range addresses {
		if servers, err := natsconn.Redact(os.Getenv(name)); err == nil {
			errs = append(errs, os.Setenv(name, servers))
		} else {
			errs = append(errs, os.Unsetenv(name))
		}
	}
	for _, name := range []string{"CREDS", "NKEY", "USER", "PASSWORD", "PASSWORD_FILE", "TOKEN", "TOKEN_FILE", "CERT", "KEY"} {
		errs = append(errs, os.Unsetenv("SECRETBUS_NATS_"+name))
	}
	return errors.Join(errs...)
}

// connect is for commands that keep running: the connection waits for its server.
func (s *session) connect() (jetstream.JetStream, error) { return s.dial(true) }

func (s *session) dial(wait bool) (jetstream.JetStream, error) {
	if s.js != nil {
		return s.js, nil
	}
	o := s.nats
	if o.URL == "" {
		// With no home there is no embedded server to find, and the usual address serves.
		dir, _ := s.stateDir()
		o.URL = embedded.Find(dir)
	}
	// A service outlasts a missing right, which a reload of the server can grant.
	if o.Wait = wait; !wait {
		o.Denied = s.abort
	}
	js, err := natsconn.Connect(o, s.log)
	if err != nil {
		return nil, err
	}
	s.js, s.closers = js, append(s.closers, js.Conn().Close)
	return js, nil
}

// embedNATS starts a server unless one is named. It asks for the login that
// this process would present.
func (s *session) embedNATS(o embedded.Options) (err error) {
	switch {
	case s.nats.URL != "" && o.Listen != "":
		return errors.New("--nats-listen is for the embedded server, which --nats or NATS_URL turns off; drop one of them")
	case s.nats.URL != "":
		return nil
	case s.nats.TLS != natsconn.TLS{} || s.nats.Login.CredsFile != "":
		return errors.New("the embedded server takes neither TLS nor --nats-creds; name a server of your own with --nats")
	}
	login, publicKey, err := s.nats.Login.Pin()
	if err != nil {
		return err
	}
	o.Domain = s.nats.Domain
	o.Login = embedded.Login{User: login.User, Password: login.Password.Value, Token: login.Token.Value, PublicKey: publicKey}
	if o.StateDir, err = s.stateDir(); err != nil {
		return err
	}
	server, err := embedded.Start(o, s.log)
	if err != nil {
		return err
	}
	s.nats.URL, s.nats.Login, s.closers = server.URL(), login, append(s.closers, server.Stop)
	s.log.Info().Str("url", server.URL()).Str("data", o.StateDir).Msg("started embedded NATS")
	return nil
}
