package secure

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/secretbus/secretbus/internal/testwait"
)

// identity is a way in to a server that accepts no other.
type identity struct {
	server string            // the server's configuration
	args   []string          // flags that name no file
	files  map[string]string // the content for each flag that names one
	client []nats.Option
	secret string // must never be printed
}

// issuer makes a new identity at each call.
type issuer func() identity

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func passwords(*testing.T) issuer {
	return func() identity {
		secret := rand.Text()
		return identity{
			server: fmt.Sprintf("authorization {user: ann, password: %q}", secret),
			args:   []string{"--nats-user", "ann"},
			files:  map[string]string{"--nats-password-file": secret + "\r\n"},
			client: []nats.Option{nats.UserInfo("ann", secret)},
			secret: secret,
		}
	}
}

func tokens(*testing.T) issuer {
	return func() identity {
		secret := rand.Text()
		return identity{
			server: fmt.Sprintf("authorization {token: %q}", secret),
			files:  map[string]string{"--nats-token-file": secret + "\n"},
			client: []nats.Option{nats.Token(secret)},
			secret: secret,
		}
	}
}

func seeds(*testing.T) issuer {
	return func() identity {
		user := must(nkeys.CreateUser())
		public, seed := must(user.PublicKey()), string(must(user.Seed()))
		return identity{
			server: fmt.Sprintf("authorization {users: [{nkey: %s}]}", public),
			files:  map[string]string{"--nats-nkey": seed + "\n"},
			client: []nats.Option{nats.Nkey(public, user.Sign)},
			secret: seed,
		}
	}
}

// credsFiles keeps one account, and changes the key that signs its users.
func credsFiles(*testing.T) issuer {
	operator := must(nkeys.CreateOperator())
	system, account := must(must(nkeys.CreateAccount()).PublicKey()), must(must(nkeys.CreateAccount()).PublicKey())
	return func() identity {
		signer, user := must(nkeys.CreateAccount()), must(nkeys.CreateUser())
		accountClaims := jwt.NewAccountClaims(account)
		accountClaims.SigningKeys.Add(must(signer.PublicKey()))
		accountClaims.Limits.DiskStorage, accountClaims.Limits.MemoryStorage = jwt.NoLimit, jwt.NoLimit
		userClaims := jwt.NewUserClaims(must(user.PublicKey()))
		userClaims.IssuerAccount = account
		token, seed := must(userClaims.Encode(signer)), must(user.Seed())
		return identity{
			server: fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}",
				must(jwt.NewOperatorClaims(must(operator.PublicKey())).Encode(operator)), system,
				system, must(jwt.NewAccountClaims(system).Encode(operator)), account, must(accountClaims.Encode(operator))),
			files:  map[string]string{"--nats-creds": string(must(jwt.FormatUserConfig(token, seed)))},
			client: []nats.Option{nats.UserJWTAndSeed(token, string(seed))},
			secret: string(seed),
		}
	}
}

func serverTLS(t *testing.T) issuer {
	return func() identity {
		cert, key := selfSigned(t)
		return identity{
			server: fmt.Sprintf("tls {cert_file: %q, key_file: %q}", writeFile(t, cert), writeFile(t, key)),
			files:  map[string]string{"--nats-ca": cert},
			client: []nats.Option{nats.RootCAs(writeFile(t, cert))},
			secret: strings.Split(key, "\n")[1],
		}
	}
}

// mutualTLS keeps the server's certificate, and changes the client's.
func mutualTLS(t *testing.T) issuer {
	serverCert, serverKey := selfSigned(t)
	return func() identity {
		cert, key := selfSigned(t)
		return identity{
			server: fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %q, verify: true}",
				writeFile(t, serverCert), writeFile(t, serverKey), writeFile(t, cert)),
			files:  map[string]string{"--nats-ca": serverCert, "--nats-cert": cert, "--nats-key": key},
			client: []nats.Option{nats.RootCAs(writeFile(t, serverCert)), nats.ClientCert(writeFile(t, cert), writeFile(t, key))},
			secret: strings.Split(key, "\n")[1],
		}
	}
}

func selfSigned(t *testing.T) (certPEM, keyPEM string) {
	t.Helper()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	template.Subject.CommonName = "test"
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testwait.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
}
