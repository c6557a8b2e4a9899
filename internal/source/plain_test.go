package source

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/kinds"
	"github.com/secretbus/secretbus/internal/testwait"
)

func TestOnlyARequestByNameDeclinesCompression(t *testing.T) {
	accepted := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		accepted <- r.Header.Get("Accept-Encoding")
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write([]byte(`{"apiVersion":"v1","kind":"SecretList"}`))
	}))
	defer server.Close()
	c, err := New(&rest.Config{Host: server.URL}, &Digester{})
	testwait.Must(t, err)
	defer c.Close()
	secrets, err := c.Resolve(t.Context(), kinds.Secret)
	testwait.Must(t, err)
	for name, want := range map[string]string{"db": "identity", "": "gzip"} {
		_, _, err := c.Lookup(t.Context(), secrets, "apps", name)
		testwait.Must(t, err)
		if got := <-accepted; got != want {
			t.Errorf("name %q: Accept-Encoding is %q, want %q", name, got, want)
		}
	}
}
