package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/secretbus/secretbus/internal/roster"
)

// Error is why a request failed, in words that are safe to log. The text of
// a server's or a decoder's error may quote an object, so it is never kept.
type Error struct {
	State  roster.WatchState
	Reason string
	// Answered says that the server was reached.
	Answered bool
}

func (f *Error) Error() string { return f.Reason }

var (
	errUnreadable = &Error{roster.WatchUnreachable, "the API server's answer was cut short or could not be read", false}
	errSilent     = &Error{roster.WatchUnreachable, "the API server has gone silent", false}
	errRelist     = &Error{roster.WatchSyncing, "the watch cannot go on where it was, and lists again", false}
)

// Explain turns any error of this package into an Error.
func Explain(err error) *Error {
	if f, ok := errors.AsType[*Error](err); ok {
		return f
	}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		return explainCode(int(status.ErrStatus.Code))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return errSilent
	}
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return &Error{roster.WatchUnreachable, fmt.Sprintf("the API server cannot be reached: %.200v", transport.Err), false}
	}
	return errUnreadable
}

func explainCode(code int) *Error {
	switch code {
	case http.StatusUnauthorized:
		return &Error{roster.WatchUnauthorized, "401: the API server rejects the credentials; renew them", true}
	case http.StatusForbidden:
		return &Error{roster.WatchForbidden, "403: forbidden; grant the producer list and watch on it", true}
	case http.StatusNotFound:
		return &Error{roster.WatchNotInstalled, "404: the API server does not serve this kind at this version; install its CRD, or check the spelling", true}
	case http.StatusGone:
		return errRelist
	}
	return &Error{roster.WatchUnreachable, fmt.Sprintf("the API server answers %d %s", code, http.StatusText(code)), true}
}
