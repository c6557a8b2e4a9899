package config

import (
	"bytes"
	"encoding/json"
	"regexp"
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// plainJSON rewrites what is legal in JSON but not to the YAML reader: leading
// tabs, "\/" and surrogate pairs. Lines keep their numbers, and text that is not
// JSON stays as it is.
func plainJSON(text []byte) []byte {
	body := bytes.TrimPrefix(text, []byte("\ufeff"))
	if !json.Valid(body) {
		return text
	}
	// A tab inside a JSON string is always escaped.
	body = bytes.ReplaceAll(body, []byte("\t"), []byte(" "))
	return jsonString.ReplaceAllFunc(body, func(quoted []byte) []byte {
		var s string
		if json.Unmarshal(quoted, &s) != nil {
			return quoted
		}
		plain, err := json.Marshal(s)
		if err != nil {
			return quoted
		}
		return plain
	})
}
