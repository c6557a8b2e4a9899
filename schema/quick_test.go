package schema

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"
)

// usualEvent has every field that the quick decoder reads.
func usualEvent(t testing.TB) []byte {
	at := time.Date(2026, time.January, 2, 3, 4, 5, 678901000, time.UTC)
	payload, err := json.Marshal(NewEvent(TypeUpdated, at, Data{
		Object: Object{Cluster: "prod", APIVersion: "v1", Kind: "Secret", Namespace: "payments", Name: "db"},
		UID:    "u", ResourceVersion: "8812", CreatedAt: at.Truncate(time.Hour), Version: 17, State: StatePresent,
		KeyID: "k", Fingerprint: "f", ChangedAt: at,
		Keys:    map[string]Key{"password": {Fingerprint: "p", ChangedAt: at}, "user": {Fingerprint: "u"}},
		Changed: []string{"old", "password"}, Removed: map[string]time.Time{"old": at}, Labels: map[string]string{"team": "a"},
	}))
	if err != nil {
		t.Fatal(err)
	}
	return payload
}

func TestAUsualEventIsDecodedQuickly(t *testing.T) {
	if _, ok := decodeQuickly(usualEvent(t)); !ok {
		t.Fatal("the quick decoder gave up")
	}
}

func wantSameAsJSON(t *testing.T, payload []byte) {
	got, ok := decodeQuickly(payload)
	if !ok {
		return
	}
	var want Event
	if err := json.Unmarshal(payload, &want); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("%s\ngot  %+v\nwant %+v, %v", payload, got, want, err)
	}
}

func TestQuickDecodingAgreesWithJSONAfterAnySmallEdit(t *testing.T) {
	usual := string(usualEvent(t))
	for i := range len(usual) {
		wantSameAsJSON(t, []byte(usual[:i]))
		for _, edit := range append(strings.Split("\"\\{}[],:0-.e \n\x7f\xff", ""), "") {
			wantSameAsJSON(t, []byte(usual[:i]+edit+usual[i:]))
			wantSameAsJSON(t, []byte(usual[:i]+edit+usual[i+1:]))
		}
	}
}

func FuzzQuickDecodingAgreesWithJSON(f *testing.F) {
	f.Add(usualEvent(f))
	for _, data := range []string{
		`"keys":{"a":{"fingerprint":"1"}},"keys":{"a":{"changedAt":"2026-01-02T03:04:05+01:00"},"b":{"fingerprint":""}}`,
		`"changed":["a","b"],"changed":["c"]},"data":{"name":"n"`,
		`"version":18446744073709551616`, `"changed":[]`, `"labels":{}`, `"labels":null`, `"Name":"n"`,
	} {
		f.Add([]byte(`{"data":{` + data + `}}`))
	}
	f.Fuzz(wantSameAsJSON)
}

func TestPlainTextFindsEachOtherByteInEachPlace(t *testing.T) {
	for c := range 256 {
		for at := range 19 {
			text := []byte(strings.Repeat("a ", 10)[:19])
			text[at] = byte(c)
			if want := c >= ' ' && c < 0x80 && c != '\\'; plainText(text) != want {
				t.Fatalf("plainText(%q) is not %t", text, want)
			}
		}
	}
}
