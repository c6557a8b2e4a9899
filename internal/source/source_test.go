package source

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/fingerprint"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/internal/testwait"
)

// Only a fake server can be made to quote a value in its errors.
func TestErrorsAndLogsQuoteNoValue(t *testing.T) {
	const planted = "planted-value"
	status := `{"kind":"Status","apiVersion":"v1","status":"Failure","code":500,"message":"cannot convert ` + planted + `"}`
	for name, answer := range map[string]struct {
		code int
		body string
	}{
		"a status":         {http.StatusInternalServerError, status},
		"plain text":       {http.StatusBadGateway, planted},
		"an error event":   {http.StatusOK, `{"type":"ERROR","object":` + status + `}`},
		"an untyped thing": {http.StatusOK, `{"type":"ADDED","object":{"spec":"` + planted + `"}}`},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Warning", `299 - "`+planted+`"`)
			w.WriteHeader(answer.code)
			fmt.Fprint(w, answer.body)
		}))
		var (
			mu   sync.Mutex
			said strings.Builder
		)
		say := func(prefix, text string) {
			mu.Lock()
			defer mu.Unlock()
			said.WriteString(prefix + text)
		}
		ctx := logr.NewContext(t.Context(), funcr.New(say, funcr.Options{Verbosity: 10}))
		key, err := fingerprint.NewKey([]byte("0123456789abcdef"))
		testwait.Must(t, err)
		c, err := New(&rest.Config{Host: server.URL}, &Digester{Key: key})
		testwait.Must(t, err)
		for _, r := range []Resource{{"v1", "Secret", true, "secrets"}, {"example.com/v1", "Vault", true, "vaults"}} {
			failure := c.Inform(ctx, r, roster.Watch{}, Sink{Synced: func(time.Time) { t.Errorf("%s: synced", name) }})
			if _, _, err = c.Lookup(ctx, r, "ns", "db"); err == nil {
				t.Errorf("%s passes for a missing %s", name, r.Kind)
			}
			say(failure.Error(), fmt.Sprint(err))
		}
		if strings.Contains(said.String(), planted) {
			t.Errorf("%s: %s", name, &said)
		}
		server.Close()
	}
}

func TestLabelsAreBounded(t *testing.T) {
	labels := map[string]string{}
	for i := range 5000 {
		labels[fmt.Sprintf("label-%04d", i)] = "value"
	}
	kept := bounded(labels)
	text, err := json.Marshal(kept)
	testwait.Must(t, err)
	if len(text) > maxLabelBytes+1 || len(text) < maxLabelBytes-100 || kept["label-0000"] == "" {
		t.Errorf("%d labels in %d bytes are kept", len(kept), len(text))
	}
}
