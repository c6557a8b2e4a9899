package archive

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
)

const (
	// maxLine is far above the largest event, and bounds what a wrong file costs.
	maxLine    = 8 << 20
	bufferSize = 64 << 10
	bom        = "\ufeff"
)

// eachLine calls fn with each line that is not blank, trimmed. fn may keep text.
func eachLine(r io.Reader, name string, fn func(number int, text []byte) error) error {
	text, err := plainText(r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	lines := bufio.NewScanner(text)
	lines.Buffer(make([]byte, bufferSize), maxLine)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		// What is left when reading fails is part of a line, not a damaged one.
		return splitLine(data, atEOF && lines.Err() == nil)
	})
	number := 1
	for ; lines.Scan(); number++ {
		// Files that were joined have a mark at the start of each.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte(bom)))
		if len(line) == 0 {
			continue
		}
		if err := fn(number, bytes.Clone(line)); err != nil {
			return err
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s: line %d is over %d MiB; an export has one event a line", name, number, maxLine>>20)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("%s: the file is cut short at line %d; copy it again", name, number)
	case err != nil:
		return fmt.Errorf("%s: line %d: %w", name, number, err)
	}
	return nil
}

// splitLine ends a line at LF, CRLF or CR.
func splitLine(data []byte, last bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n')
	if end < 0 {
		end = len(data)
	}
	cr := bytes.IndexByte(data[:end], '\r')
	switch {
	case cr >= 0 && cr < end-1:
		return cr + 1, data[:cr], nil
	case end < len(data):
		return end + 1, data[:end], nil
	case last && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}

// plainText undoes gzip, and the UTF-16 that PowerShell's ">" writes.
func plainText(r io.Reader) (io.Reader, error) {
	in := bufio.NewReaderSize(r, bufferSize)
	head, err := peek(in)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var unzipped *gzip.Reader
		if unzipped, err = gzip.NewReader(in); err == nil {
			in = bufio.NewReaderSize(unzipped, bufferSize)
			head, err = peek(in)
		}
		if err != nil {
			err = fmt.Errorf("damaged gzip: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return nil, errors.New("the file is UTF-32; save it as UTF-8")
	case starts("PK\x03\x04"), starts("\x28\xb5\x2f\xfd"), starts("\xfd7zX"), starts("BZh"):
		return nil, errors.New("the file is packed, and not with gzip; unpack it first")
	case starts("\xff\xfe"), starts("{\x00"):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder().Reader(in), nil
	case starts("\xfe\xff"), starts("\x00{"):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Reader(in), nil
	}
	return in, nil
}

func peek(in *bufio.Reader) ([]byte, error) {
	head, err := in.Peek(4)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// withHint names the usual cause of a line that is JSON, but not one event.
func withHint(err error, text []byte) error {
	if string(text) == "{" || text[0] == '[' {
		return fmt.Errorf("%w (an export has one event a line; `jq -c` makes that of indented events, and `jq -c '.[]'` of an array)", err)
	}
	return err
}
