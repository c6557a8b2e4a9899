package natsconn

import (
	"crypto/tls"
	"crypto/x509"
	"errors"

	"github.com/nats-io/nats.go"
)

// TLS names PEM files. With any of them, the connection insists on TLS.
type TLS struct {
	// CA takes the place of the system's roots.
	CA string
	// Cert and Key identify the client.
	Cert, Key string
}

func (t TLS) options() ([]nats.Option, error) {
	if (t.Cert == "") != (t.Key == "") {
		return nil, errors.New("--nats-cert and --nats-key go together; give both")
	}
	var (
		certificate nats.TLSCertHandler
		roots       nats.RootCAsHandler
	)
	if t.Cert != "" {
		certificate = t.certificate
	}
	if t.CA != "" {
		roots = t.roots
	}
	if t == (TLS{}) {
		return nil, nil
	}
	return []nats.Option{nats.ClientTLSConfig(certificate, roots)}, nil
}

func (t TLS) roots() (*x509.CertPool, error) {
	text, err := readFile("--nats-ca", t.CA)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, errors.New("--nats-ca: that file holds no PEM certificate")
	}
	return pool, nil
}

func (t TLS) certificate() (tls.Certificate, error) {
	cert, err := readFile("--nats-cert", t.Cert)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := readFile("--nats-key", t.Key)
	if err != nil {
		return tls.Certificate{}, err
	}
	pair, err := tls.X509KeyPair(cert, key)
	if err != nil {
		return pair, errors.New("--nats-cert and --nats-key are not a PEM certificate and its unencrypted key")
	}
	return pair, nil
}
