// Command stackctl does the chores of docker-compose.yaml, whose image has no shell.
//
//	stackctl setup            make each party's credentials, unless they exist
//	stackctl adopt            give the components the kubeconfig on standard input
//	stackctl kubeconfig URL   print an administrator's kubeconfig
//	stackctl probe URL [CA]   fail unless a GET is answered 200
package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

// mounts is where the setup service has every party's volume.
const mounts = parties("/parties")

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "stackctl:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	switch {
	case len(args) == 1 && args[0] == "setup":
		if err := checkPasswords(os.Environ()); err != nil {
			return err
		}
		return mounts.setUp()
	case len(args) == 1 && args[0] == "adopt":
		kubeconfig, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		return mounts.adopt(kubeconfig)
	case len(args) == 2 && args[0] == "kubeconfig":
		return mounts.printKubeconfig(os.Stdout, args[1])
	case len(args) > 1 && args[0] == "probe":
		return probe(args[1], args[2:])
	}
	return errors.New("usage: stackctl setup | adopt | kubeconfig URL | probe URL [CA]")
}

func probe(url string, caFiles []string) error {
	roots := x509.NewCertPool()
	for _, file := range caFiles {
		pem, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		roots.AppendCertsFromPEM(pem)
	}
	client := http.Client{Timeout: 8 * time.Second, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		return fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return nil
}
