package cleanup

import (
	"context"
	"errors"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	kubeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/secretbus/secretbus/consumer"
)

var secrets = kubeschema.GroupResource{Resource: "secrets"}

func answer(code int) error {
	return apierrors.NewGenericServerResponse(code, http.MethodGet, secrets, "db", "", 0, true)
}

func TestMerge(t *testing.T) {
	var (
		failure    = errors.New("forbidden")
		hold       = consumer.Hold("asks")
		soon, late = consumer.Later(at(1), "soon"), consumer.Later(at(3600), "late")
	)
	for name, tc := range map[string]struct {
		verdicts []error
		want     error
	}{
		"all done":                     {[]error{nil, nil}, nil},
		"the soonest wait":             {[]error{late, nil, soon}, soon},
		"a wait before a hold":         {[]error{hold, late}, late},
		"a failure before a hold":      {[]error{hold, failure, nil}, failure},
		"every hold's reason":          {[]error{hold, nil, hold}, consumer.Hold("asks; asks")},
		"no dead letter while one due": {[]error{failure, late}, consumer.Later(t0.Add(recheckEvery), "late; meanwhile: forbidden")},
	} {
		got := merge(tc.verdicts, t0)
		gotWait, waits := errors.AsType[*consumer.WaitError](got)
		wantWait, shouldWait := errors.AsType[*consumer.WaitError](tc.want)
		if waits != shouldWait || (waits && *gotWait != *wantWait) || (!waits && !errors.Is(got, tc.want)) {
			t.Errorf("%s: got %#v, want %#v", name, got, tc.want)
		}
	}
}

func TestOnlyARefusalUsesUpAnAttempt(t *testing.T) {
	for code, want := range map[int]bool{401: true, 403: false, 404: false, 409: false, 429: true, 500: true, 503: true, 504: true} {
		if away(answer(code)) != want {
			t.Errorf("%d: away = %t", code, !want)
		}
	}
	if !away(context.DeadlineExceeded) || away(refusalError("not served")) {
		t.Error("a timeout must be an outage, and a kind that is not served a refusal")
	}
}

func TestAPathThatIsNotServedIsNoMissingObject(t *testing.T) {
	if !objectMissing(apierrors.NewNotFound(secrets, "db"), "db") {
		t.Error("the server's word is not believed")
	}
	for _, err := range []error{nil, answer(404), answer(403), apierrors.NewNotFound(secrets, "")} {
		if objectMissing(err, "db") {
			t.Errorf("%v is taken for a missing object", err)
		}
	}
}
