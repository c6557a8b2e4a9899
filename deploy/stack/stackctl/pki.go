package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// identity is a certificate and its key.
type identity struct {
	cert            *x509.Certificate
	key             *ecdsa.PrivateKey
	certPEM, keyPEM []byte
}

func newAuthority() (identity, error) {
	return identity{}.issue(&x509.Certificate{
		Subject: pkix.Name{CommonName: "secretbus stack"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

func (ca identity) server() (identity, error) {
	return ca.issue(&x509.Certificate{
		Subject:  pkix.Name{CommonName: "apiserver"},
		DNSNames: []string{"apiserver", "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
}

func (ca identity) client(user pkix.Name) (identity, error) {
	return ca.issue(&x509.Certificate{
		Subject:  user,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// issue certifies a new key for two years. The zero identity lets that key sign for itself.
func (ca identity) issue(template *x509.Certificate) (id identity, err error) {
	if id.key, id.keyPEM, err = newKey(); err != nil {
		return id, err
	}
	if ca.key == nil {
		ca.cert, ca.key = template, id.key
	}
	// The engine may run in a virtual machine whose clock is ahead of the user's.
	template.NotBefore, template.NotAfter = time.Now().AddDate(0, 0, -1), time.Now().AddDate(2, 0, 0)
	der, err := x509.CreateCertificate(rand.Reader, template, ca.cert, id.key.Public(), ca.key)
	if err != nil {
		return id, err
	}
	id.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	id.cert, err = x509.ParseCertificate(der)
	return id, err
}

func newKey() (*ecdsa.PrivateKey, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	der, err := x509.MarshalECPrivateKey(key)
	return key, pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}), err
}
