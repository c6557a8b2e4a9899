package schema_test

import (
	"encoding/json"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/secretbus/secretbus/schema"
)

type vectors struct {
	Tokens  []struct{ Case, Text, Token string }
	Objects []struct {
		schema.Object
		Subject string
	}
}

func readVectors(t testing.TB) (v vectors) {
	t.Helper()
	text, err := os.ReadFile("testdata/subjects.json")
	if err == nil {
		err = json.Unmarshal(text, &v)
	}
	if err != nil || len(v.Tokens) == 0 || len(v.Objects) == 0 {
		t.Fatalf("no vectors: %v", err)
	}
	return v
}

func TestSubjectsMatchThePublishedVectors(t *testing.T) {
	v := readVectors(t)
	for _, c := range v.Tokens {
		if got := schema.Token(c.Text); got != c.Token {
			t.Errorf("%s: got %s, want %s", c.Case, got, c.Token)
		}
	}
	for _, c := range v.Objects {
		if got := c.EventSubject(); got != c.Subject {
			t.Errorf("got %s, want %s", got, c.Subject)
		}
	}
}

func TestFilterFieldsAreTextAndEmptyOnesMatchAll(t *testing.T) {
	for want, filter := range map[string]schema.Filter{
		"*.*.*.*":                  {},
		"prod.secret.pay.a_b":      {Cluster: "prod", Kind: "Secret", Namespace: "pay", Name: "a.b"},
		"*.deployment_apps.*.*":    {Kind: "Deployment.apps"},
		"=3E.*.*.=2A":              {Cluster: ">", Name: "*"},
		"=50rod.*.kube-system.=20": {Cluster: "Prod", Namespace: "kube-system", Name: " "},
	} {
		if got := filter.EventSubject(); got != "secretbus.v1.events."+want {
			t.Errorf("%+v: events on %s, want %s", filter, got, want)
		}
		if got := filter.OutcomeSubject(); got != "secretbus.v1.outcomes.*.*."+want {
			t.Errorf("%+v: outcomes on %s, want %s", filter, got, want)
		}
	}
}

func TestOutcomeSubjectNamesBothClusters(t *testing.T) {
	hub := schema.Object{Cluster: "hub", APIVersion: "example.com/v1", Kind: "Member", Name: "eu.1"}
	got := schema.OutcomeData{Cluster: "eu.1", Consumer: "cleanup", Event: schema.EventRef{Object: hub}}.OutcomeSubject()
	if want := "secretbus.v1.outcomes.eu_1.cleanup.hub.member_example_com._.eu_1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

var tokenSyntax = regexp.MustCompile(`^(([a-z0-9_-]|=[0-9A-F]{2})+|[a-z0-9_=A-F-]{280}==[0-9a-f]{32})$`)

func FuzzSubject(f *testing.F) {
	for _, c := range readVectors(f).Tokens {
		f.Add(c.Text, c.Text+"x")
	}
	f.Add("\xff\x00", "=FF=00")
	f.Fuzz(func(t *testing.T, text, other string) {
		token := schema.Token(text)
		if len(token) > 320 || !tokenSyntax.MatchString(token) {
			t.Fatalf("%q gives the malformed token %q", text, token)
		}
		// The contract gives "" and "." one token. Kubernetes allows neither as a name.
		if text != other && token == schema.Token(other) && text+other != "." {
			t.Fatalf("%q and %q share the token %q", text, other, token)
		}
		if text != "" && !strings.Contains(token, "==") {
			back, err := url.PathUnescape(strings.NewReplacer("_", ".", "=", "%").Replace(token))
			if err != nil || back != text {
				t.Fatalf("%q reads back as %q: %v", text, back, err)
			}
		}
		subject := schema.Object{Cluster: other, APIVersion: other, Kind: text, Namespace: other, Name: text}.EventSubject()
		if strings.Count(subject, ".") != 6 || strings.Contains(subject, "..") || strings.ContainsAny(subject, "*> \t\r\n") {
			t.Fatalf("malformed subject %q", subject)
		}
	})
}
