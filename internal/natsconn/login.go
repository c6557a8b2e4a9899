package natsconn

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// Login is at most one way to authenticate.
type Login struct {
	// CredsFile holds a user's JWT and seed.
	CredsFile string
	// NKey is a user's seed.
	NKey     Secret
	User     string
	Password Secret
	Token    Secret
}

// Pin reads the files now, and returns a login that holds their values, with the
// NKey's public half. A server that is set up once needs both.
func (l Login) Pin() (_ Login, publicKey string, err error) {
	if err := l.check(false); err != nil {
		return Login{}, "", err
	}
	c, err := l.read()
	if err != nil {
		return Login{}, "", err
	}
	l.NKey, l.Password, l.Token = Secret{Value: c.seed}, Secret{Value: c.password}, Secret{Value: c.token}
	return l, c.publicKey, nil
}

func (l Login) check(inURL bool) error {
	var ways []string
	for _, way := range []struct {
		name  string
		given bool
	}{
		{"credentials in the NATS URL", inURL},
		{"--nats-creds", l.CredsFile != ""},
		{"--nats-nkey", l.NKey.given()},
		{"--nats-user", l.User != ""},
		{"--nats-token", l.Token.Value != ""},
		{"--nats-token-file", l.Token.File != ""},
	} {
		if way.given {
			ways = append(ways, way.name)
		}
	}
	switch {
	case len(ways) > 1:
		return fmt.Errorf("%s are different ways to log in; keep one", strings.Join(ways, " and "))
	case l.Password.Value != "" && l.Password.File != "":
		return errors.New("--nats-password and --nats-password-file are both given; keep one")
	case l.User != "" && !l.Password.given():
		return errors.New("--nats-user needs --nats-password or --nats-password-file")
	case l.User == "" && l.Password.given():
		return errors.New("a NATS password needs --nats-user")
	}
	return nil
}

// credentials are what a login's files hold at one moment.
type credentials struct {
	password, token string
	jwt             string
	seed, publicKey string
	key             nkeys.KeyPair
}

func (l Login) read() (c credentials, err error) {
	switch {
	case l.CredsFile != "":
		return readCreds(l.CredsFile)
	case l.NKey.given():
		if c.seed, err = l.NKey.read("--nats-nkey"); err != nil {
			return c, err
		}
		if c.key, err = nkeys.ParseDecoratedUserNKey([]byte(c.seed)); err != nil {
			return c, errors.New("--nats-nkey: that file holds no user seed, which begins with SU")
		}
		c.publicKey, err = c.key.PublicKey()
	case l.User != "":
		c.password, err = l.Password.read("--nats-password-file")
	default:
		c.token, err = l.Token.read("--nats-token-file")
	}
	return c, err
}

func readCreds(path string) (c credentials, err error) {
	text, err := readFile("--nats-creds", path)
	if err != nil {
		return c, err
	}
	text = append(text, '\n')
	if c.jwt, err = nkeys.ParseDecoratedJWT(text); err == nil {
		c.key, err = nkeys.ParseDecoratedUserNKey(text)
	}
	// The parser takes any other file for one whole JWT, which would then be sent.
	if err != nil || !strings.HasPrefix(c.jwt, "eyJ") || strings.ContainsAny(c.jwt, " \n") {
		return credentials{}, errors.New("--nats-creds: that file does not hold a user JWT and its seed; for a seed alone, use --nats-nkey")
	}
	return c, nil
}

// authenticator reads the login's files before each attempt to reconnect, and
// keeps what it had while they cannot be read. The library calls it under the
// connection's lock.
type authenticator struct {
	login   Login
	failed  func(error)
	current credentials
	conn    atomic.Pointer[nats.Conn]
}

func (a *authenticator) configure(o *nats.Options) error {
	sign := func(nonce []byte) ([]byte, error) { return a.current.key.Sign(nonce) }
	switch {
	case a.login.CredsFile != "":
		o.UserJWT, o.SignatureCB = func() (string, error) { return a.current.jwt, nil }, sign
	case a.login.NKey.given():
		o.Nkey, o.SignatureCB = a.current.publicKey, sign
	case a.login.User != "":
		o.UserInfo = func() (string, string) { return a.login.User, a.current.password }
	case a.login.Token.given():
		o.TokenHandler = func() string { return a.current.token }
	default:
		return nil
	}
	o.ReconnectToServerCB = func([]nats.Server, nats.ServerInfo) (*nats.Server, time.Duration) {
		a.refresh()
		return nil, 0 // the library picks the server
	}
	return nil
}

func (a *authenticator) refresh() {
	if fresh, err := a.login.read(); err != nil {
		a.failed(err)
	} else {
		a.current = fresh
	}
	// The library has no callback for the public key.
	if nc := a.conn.Load(); nc != nil && a.login.NKey.given() {
		nc.Opts.Nkey = a.current.publicKey
	}
}
