package natsconn

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
)

const maxFileBytes = 1 << 20

// Secret is a credential that is given as it is, or in a file.
type Secret struct {
	Value, File string
}

func (s Secret) given() bool { return s != Secret{} }

func (s Secret) read(fileFlag string) (string, error) {
	if s.File == "" {
		return s.Value, nil
	}
	text, err := readFile(fileFlag, s.File)
	return string(text), err
}

// readFile drops the line break at the end. Its errors leave the path out,
// since that may be the credential itself, given by mistake.
func readFile(flag, path string) ([]byte, error) {
	var text []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		text, err = io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read that file: %w", flag, err)
	}
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s: that file is over 1 MiB; check the path", flag)
	}
	trimmed := strings.TrimRight(strings.TrimPrefix(string(text), "\ufeff"), "\r\n")
	if trimmed == "" {
		return nil, fmt.Errorf("%s: that file is empty", flag)
	}
	return []byte(trimmed), nil
}
