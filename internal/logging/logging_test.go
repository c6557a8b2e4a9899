package logging_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"

	"github.com/secretbus/secretbus/internal/logging"
	"github.com/secretbus/secretbus/internal/testwait"
)

func TestFormatsAndLevels(t *testing.T) {
	t.Parallel()
	for format, wantJSON := range map[string]bool{"auto": true, "json": true, "text": false} {
		var out bytes.Buffer
		log, err := logging.New(&out, "warn", format)
		testwait.Must(t, err)
		log.Info().Msg("too fine")
		log.Warn().Str("name", "a\x1b[2J\nb").Err(errors.New("c\x1b[2J\nd")).Msg("shown \x1b[2J\ne")
		line := strings.TrimSuffix(out.String(), "\n")
		if json.Valid([]byte(line)) != wantJSON || !strings.Contains(line, "shown") || strings.ContainsAny(line, "\x1b\n") {
			t.Errorf("%s: got %q; want one line with no control character, JSON %t", format, line, wantJSON)
		}
	}
}

func TestUnknownSettingsAreNamed(t *testing.T) {
	t.Parallel()
	for flag, settings := range map[string][2]string{"--log-level": {"loud", "json"}, "--log-format": {"info", "xml"}} {
		if _, err := logging.New(&bytes.Buffer{}, settings[0], settings[1]); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%v: got %v; want an error that names %s", settings, err, flag)
		}
	}
}

func TestClientGoCannotLogAnObject(t *testing.T) {
	var out bytes.Buffer
	log, err := logging.New(&out, "debug", "json")
	testwait.Must(t, err)
	logging.RouteKlog(log)
	t.Cleanup(klog.ClearLogger)

	secret := &corev1.Secret{StringData: map[string]string{"password": "planted"}}
	klog.Background().Error(errors.New("full"), "cannot store", "object", secret, "reflector", "secrets")
	klog.Background().V(8).Info("response", "body", "planted")
	if got := out.String(); strings.Contains(got, "planted") || !strings.Contains(got, `"reflector":"secrets"`) {
		t.Errorf("got %s; want the plain fields alone", got)
	}
}
