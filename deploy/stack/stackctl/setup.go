package main

import (
	"bytes"
	"crypto/rand"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// apiServerURL is where containers find the API server.
const apiServerURL = "https://apiserver:6443"

var components = []string{"producer", "restart", "cleanup"}

// parties is a directory with a subdirectory for each party.
type parties string

func (p parties) path(name string) string { return filepath.Join(string(p), name) }

// write replaces a file whole, so that an interrupted setup leaves no half of one.
func (p parties) write(name string, content []byte) error {
	path := p.path(name)
	if err := os.WriteFile(path+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// checkPasswords keeps NATS from starting with an empty password.
func checkPasswords(environ []string) error {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if strings.HasSuffix(name, "_PASSWORD") && strings.Trim(value, "'") == "" {
			return fmt.Errorf("%s is empty: start the stack with `make up`, which writes the passwords to .env", name)
		}
	}
	return nil
}

func (p parties) setUp() error {
	// The key is written last, so with it everything is there.
	const keyFile = "producer/key"
	if _, err := os.Stat(p.path(keyFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	files, err := credentials()
	if err != nil {
		return err
	}
	for name, content := range files {
		if err := p.write(name, content); err != nil {
			return err
		}
	}
	return p.write(keyFile, []byte(rand.Text()+rand.Text()))
}

// credentials returns new files, by name. The authority's key is not among them.
func credentials() (map[string][]byte, error) {
	ca, err := newAuthority()
	if err != nil {
		return nil, err
	}
	server, err := ca.server()
	if err != nil {
		return nil, err
	}
	_, accountsKey, err := newKey()
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{
		"apiserver/ca.crt":       ca.certPEM,
		"apiserver/server.crt":   server.certPEM,
		"apiserver/server.key":   server.keyPEM,
		"apiserver/accounts.key": accountsKey,
	}
	users := []pkix.Name{{CommonName: "admin", Organization: []string{"system:masters"}}}
	for _, name := range components {
		users = append(users, pkix.Name{CommonName: name})
	}
	for _, user := range users {
		client, err := ca.client(user)
		if err != nil {
			return nil, err
		}
		files[user.CommonName+"/kubeconfig"] = kubeconfig(ca, client)
	}
	return files, nil
}

func kubeconfig(ca, user identity) []byte {
	encode := base64.StdEncoding.EncodeToString
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
current-context: secretbus-stack
contexts:
  - name: secretbus-stack
    context: {cluster: secretbus-stack, user: secretbus-stack}
clusters:
  - name: secretbus-stack
    cluster:
      server: %s
      certificate-authority-data: %s
users:
  - name: secretbus-stack
    user:
      client-certificate-data: %s
      client-key-data: %s
`, apiServerURL, encode(ca.certPEM), encode(user.certPEM), encode(user.keyPEM))
}

// adopt points the components at the user's own cluster.
func (p parties) adopt(kubeconfig []byte) error {
	if err := p.setUp(); err != nil {
		return err
	}
	for _, name := range components {
		if err := p.write(name+"/kubeconfig", kubeconfig); err != nil {
			return err
		}
	}
	return nil
}

func (p parties) printKubeconfig(out io.Writer, url string) error {
	text, err := os.ReadFile(p.path("admin/kubeconfig"))
	if err != nil {
		return err
	}
	_, err = out.Write(bytes.Replace(text, []byte(apiServerURL), []byte(url), 1))
	return err
}
