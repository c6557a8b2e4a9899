package config

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/secretbus/secretbus/internal/field"
)

// maxNodes stops aliases that loop or multiply. No file under the size limit
// has this many nodes of its own.
const maxNodes = 1 << 20

const maxMergeDepth = 32

// decoder fills a struct from YAML nodes. The library's own decoder knows no
// field paths, and lets an empty value pass as "unset", which would widen a rule.
type decoder struct {
	lines map[string]int
	nodes int
}

func newDecoder() *decoder { return &decoder{lines: map[string]int{}} }

// line finds a field in the file or, if it was left out, its nearest parent.
func (d *decoder) line(path string) int {
	for path != "" {
		if line, ok := d.lines[path]; ok {
			return line
		}
		path = path[:max(strings.LastIndexAny(path, ".["), 0)]
	}
	return 1
}

func (d *decoder) visit(n *yaml.Node, path string) (*yaml.Node, error) {
	if d.nodes++; d.nodes > maxNodes {
		return nil, field.Errorf(path, "aliases expand without end; write the values out")
	}
	if n.Kind == yaml.AliasNode {
		return n.Alias, nil
	}
	return n, nil
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

func (d *decoder) decode(n *yaml.Node, v reflect.Value, path string) error {
	n, err := d.visit(n, path)
	if err != nil {
		return err
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch v.Kind() {
	case reflect.Struct:
		return d.decodeStruct(n, v, path)
	case reflect.Slice:
		return d.decodeList(n, v, path)
	}
	switch {
	case isNull(n):
		return field.Errorf(path, "has no value; give it one, or remove the line")
	case n.Kind != yaml.ScalarNode:
		return field.Errorf(path, "must be a single value, not a list or a map; quote it if it holds brackets")
	}
	return decodeScalar(n, v, path)
}

func decodeScalar(n *yaml.Node, v reflect.Value, path string) error {
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(n.Value)
		if err != nil {
			return field.Errorf(path, "%q is not a duration; write a number with a unit, such as 30s, 5m or 24h", n.Value)
		}
		v.SetInt(int64(duration))
	case v.Kind() == reflect.Bool:
		word := strings.ToLower(n.Value)
		on := slices.Contains([]string{"true", "yes", "on"}, word)
		if !on && !slices.Contains([]string{"false", "no", "off"}, word) {
			return field.Errorf(path, "%q is not true or false; write one of the two", n.Value)
		}
		v.SetBool(on)
	case v.CanInt():
		number, err := strconv.ParseInt(n.Value, 10, 32)
		if err != nil {
			return field.Errorf(path, "%q is not a whole number; write one, such as 5", n.Value)
		}
		v.SetInt(number)
	default:
		// As typed: a name such as 0755 or 1e3 is text.
		v.SetString(n.Value)
	}
	return nil
}

func (d *decoder) decodeList(n *yaml.Node, v reflect.Value, path string) error {
	if isNull(n) {
		return nil
	}
	if n.Kind != yaml.SequenceNode {
		return field.Errorf(path, `must be a list; put its items in [ ], or start each with "- "`)
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	for i, item := range n.Content {
		at := field.Index(path, i)
		d.lines[at] = item.Line
		if err := d.decode(item, v.Index(i), at); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) decodeStruct(n *yaml.Node, v reflect.Value, path string) error {
	if isNull(n) {
		return nil
	}
	names := make([]string, v.NumField())
	for i := range names {
		names[i] = v.Type().Field(i).Tag.Get("yaml")
	}
	if n.Kind != yaml.MappingNode {
		return field.Errorf(path, "must be a map; its fields are %s", strings.Join(names, ", "))
	}
	pairs, err := d.pairs(n, path, 0)
	if err != nil {
		return err
	}
	for _, p := range pairs {
		at := join(path, p.key.Value)
		d.lines[at] = p.key.Line
		switch i := slices.Index(names, p.key.Value); {
		case i >= 0 && p.key.Value != "":
			err = d.decode(p.value, v.Field(i), at)
		case path == "" && strings.HasPrefix(p.key.Value, "x-"):
			// A place to define anchors.
		default:
			err = field.Errorf(at, "unknown field; %s", suggest(p.key.Value, names))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type pair struct{ key, value *yaml.Node }

// pairs lists a map's own entries, then those merged in with "<<" that it lacks.
func (d *decoder) pairs(n *yaml.Node, path string, depth int) ([]pair, error) {
	var own, merged []pair
	seen := map[string]int{}
	for entry := range slices.Chunk(n.Content, 2) {
		key, err := d.visit(entry[0], path)
		if err != nil {
			return nil, err
		}
		if first, twice := seen[key.Value]; twice {
			at := join(path, key.Value)
			d.lines[at] = key.Line
			return nil, field.Errorf(at, "duplicate key, first set on line %d; remove one of the two", first)
		}
		seen[key.Value] = key.Line
		if key.ShortTag() != "!!merge" {
			own = append(own, pair{key, entry[1]})
		} else if merged, err = d.merge(entry[1], path, depth+1); err != nil {
			return nil, err
		}
	}
	for _, p := range merged {
		if _, set := seen[p.key.Value]; !set {
			own, seen[p.key.Value] = append(own, p), p.key.Line
		}
	}
	return own, nil
}

func (d *decoder) merge(n *yaml.Node, path string, depth int) ([]pair, error) {
	n, err := d.visit(n, path)
	switch {
	case err != nil:
		return nil, err
	case depth > maxMergeDepth:
		return nil, field.Errorf(path, "<< merges a map into itself; write the values out")
	case n.Kind == yaml.MappingNode:
		return d.pairs(n, path, depth)
	case n.Kind != yaml.SequenceNode:
		return nil, field.Errorf(path, "<< takes a map or a list of maps; point it at one")
	}
	var all []pair
	for _, item := range n.Content {
		pairs, err := d.merge(item, path, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, pairs...)
	}
	return all, nil
}

// join extends a path, quoting a key that would not read as one.
func join(path, key string) string {
	if quoted := strconv.QuoteToASCII(key); key == "" || len(quoted) != len(key)+2 || strings.Contains(key, " ") {
		key = quoted
	}
	if path == "" {
		return key
	}
	return path + "." + key
}
