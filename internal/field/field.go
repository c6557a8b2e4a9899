// Package field ties a configuration fault to the field that holds it, so that
// the file loader can point at the line.
package field

import (
	"errors"
	"fmt"
)

// Error is a fault in one field.
type Error struct {
	// Path is the field as the file spells it: "rules[0].when.kind".
	Path string
	// Problem says what is wrong and how to mend it.
	Problem string
}

func (e *Error) Error() string { return e.Path + ": " + e.Problem }

// Errorf reports a fault at path.
func Errorf(path, format string, args ...any) error {
	return &Error{Path: path, Problem: fmt.Sprintf(format, args...)}
}

// Under places err below the field parent. A nil err stays nil.
func Under(parent string, err error) error {
	if err == nil {
		return nil
	}
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{Path: parent + "." + inner.Path, Problem: inner.Problem}
	}
	return &Error{Path: parent, Problem: err.Error()}
}

// Index names one item of a list: "rules[2]".
func Index(list string, i int) string { return fmt.Sprintf("%s[%d]", list, i) }
