package source

import (
	"net/http"
	"strings"
)

// plainByName declines compression for a request that names one object. The
// API server would set up a compressor for each such watch, and this side a
// decompressor, which cost far more than the object does.
type plainByName struct{ next http.RoundTripper }

func (p plainByName) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.HasPrefix(req.URL.Query().Get("fieldSelector"), "metadata.name=") {
		req = req.Clone(req.Context())
		req.Header.Set("Accept-Encoding", "identity")
	}
	return p.next.RoundTrip(req)
}

// WrappedRoundTripper lets client-go reach the transport underneath.
func (p plainByName) WrappedRoundTripper() http.RoundTripper { return p.next }
