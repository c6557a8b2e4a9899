// Package config reads the configuration file. Every fault is one message that
// names the file, the line, the field and the remedy.
package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/secretbus/secretbus/consumer/cleanup"
	"github.com/secretbus/secretbus/consumer/restart"
	"github.com/secretbus/secretbus/internal/field"
	"github.com/secretbus/secretbus/producer"
)

const (
	maxFileBytes    = 1 << 20
	maxClusterBytes = 253
)

// File is the whole configuration.
type File struct {
	Cluster  string          `yaml:"cluster"`
	Producer producer.Config `yaml:"producer"`
	Restart  restart.Config  `yaml:"restart"`
	Cleanup  cleanup.Config  `yaml:"cleanup"`
}

// Default is what no file, or an empty one, means.
func Default() File {
	return File{Producer: producer.DefaultConfig(), Restart: restart.DefaultConfig(), Cleanup: cleanup.DefaultConfig()}
}

// Load reads and checks a file of YAML or JSON.
func Load(path string) (File, error) {
	f, err := os.Open(path)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w; check the path given as --config", path, errors.Unwrap(err))
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(f, maxFileBytes+1))
	switch {
	case err != nil:
		return File{}, fmt.Errorf("%s: %w; check the path given as --config", path, cmp.Or(errors.Unwrap(err), err))
	case len(text) > maxFileBytes:
		return File{}, fmt.Errorf("%s: the file is over 1 MiB; check that --config names a secretbus configuration", path)
	}
	return Parse(path, text)
}

// Parse reads and checks a configuration. Faults call it by name.
func Parse(name string, text []byte) (File, error) {
	root, err := document(text)
	if err != nil {
		return File{}, fmt.Errorf("%s: %w", name, err)
	}
	file, d := Default(), newDecoder()
	if root != nil {
		err = d.decode(root, reflect.ValueOf(&file).Elem(), "")
	}
	if err == nil {
		err = file.validate()
	}
	if fault, ok := errors.AsType[*field.Error](err); ok {
		if fault.Path == "" {
			return File{}, fmt.Errorf("%s: %s", name, fault.Problem)
		}
		return File{}, fmt.Errorf("%s:%d: %w", name, d.line(fault.Path), fault)
	}
	return file, err
}

// document returns the file's one YAML document, or nil if it has none.
func document(text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for stream := yaml.NewDecoder(bytes.NewReader(plainJSON(text))); ; {
		var doc yaml.Node
		switch err := stream.Decode(&doc); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxFault(text, err)
		case len(doc.Content) == 0 || isNull(doc.Content[0]):
		case root != nil:
			return nil, fmt.Errorf("line %d: a second YAML document; merge the two, and remove the ---", doc.Content[0].Line)
		default:
			root = doc.Content[0]
		}
	}
}

// syntaxFault names what pasting from a page leaves behind, which the YAML
// reader blames on another line or on none.
func syntaxFault(text []byte, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	for i, line := range strings.Split(strings.TrimPrefix(string(text), "\ufeff"), "\n") {
		switch code, _, _ := strings.Cut(line, "#"); {
		case strings.HasPrefix(code, "```"):
			return fmt.Errorf("line %d: a Markdown fence; remove the lines that start with ```", i+1)
		case strings.Contains(code, "\u00a0"):
			return fmt.Errorf("%s; line %d has a no-break space (U+00A0), so try a plain one there", problem, i+1)
		}
	}
	return fmt.Errorf("%s; mend the YAML there (indent with spaces, quote values that hold : or ${, and save as UTF-8)", problem)
}

func (f File) validate() error {
	return cmp.Or(
		field.Under("cluster", CheckCluster(f.Cluster)),
		field.Under("producer", f.Producer.Validate()),
		field.Under("restart", f.Restart.Validate()),
		field.Under("cleanup", f.Cleanup.Validate()),
		f.checkOwnProducer(),
	)
}

// CheckCluster refuses a cluster name that is surely a slip. An empty one means the default.
func CheckCluster(name string) error {
	switch {
	case len(name) > maxClusterBytes:
		return fmt.Errorf("the name is over %d bytes; shorten it", maxClusterBytes)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || name != strings.TrimSpace(name):
		return fmt.Errorf("%q has control characters or surrounding spaces; remove them", name)
	case name == ".":
		return errors.New(`"." is not a name; choose another`)
	}
	return nil
}
