package fingerprint

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	newKeyBytes  = 32
	maxFileBytes = 4 << 10
)

// ReadFile returns the key in a file. White space around it does not count, so
// that an editor's last newline makes no other key.
func ReadFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("read the fingerprint key: %w", err)
	}
	defer f.Close()
	secret, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("read the fingerprint key: %w", err)
	}
	if len(secret) > maxFileBytes {
		return nil, fmt.Errorf("%s is over %d bytes, so it is no fingerprint key; make one with `openssl rand -hex 32`", path, maxFileBytes)
	}
	secret = bytes.Trim(bytes.TrimPrefix(secret, []byte("\ufeff")), " \t\r\n")
	if _, err := NewKey(secret); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return secret, nil
}

// EnsureFile is ReadFile, but makes a missing file, and then reports true.
// Processes that race all end up with the same key.
func EnsureFile(path string) (secret []byte, made bool, err error) {
	if secret, err = ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return secret, false, err
	}
	if err = create(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, false, fmt.Errorf("make the fingerprint key %s: %w; name a key or a writable place with --key-file", path, err)
	}
	made = err == nil
	secret, err = ReadFile(path)
	return secret, made, err
}

// create links a finished file into place, so that nobody reads half a key.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".key-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	secret := make([]byte, newKeyBytes)
	rand.Read(secret)
	_, err = f.WriteString(hex.EncodeToString(secret) + "\n")
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Link(f.Name(), path)
}
