package producer_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/producer"
	"github.com/secretbus/secretbus/schema"
)

func longKeys(n int, value string) data {
	d := data{}
	for i := range n {
		d[fmt.Sprintf("%0253d", i)] = value
	}
	return d
}

func TestEveryLegalSecretGivesAValidEvent(t *testing.T) {
	r := newRig(t)
	r.start()
	long := strings.Repeat("a.", 126) + "a"
	for name, content := range map[string]data{
		long:     {"binary": "\x00\xff\xfe", "empty": ""},
		"empty":  nil,
		"large":  {"k": strings.Repeat("x", 1<<20)},
		"roomy":  longKeys(1000, "1"),
		"beyond": longKeys(2000, "1"),
	} {
		r.ns.CreateSecret(name, content)
		d := r.expect(name, "created").last()
		if name == "beyond" {
			content = nil
		}
		r.equal(name+": keysOmitted", d.KeysOmitted, name == "beyond")
		r.equal(name+": the number of keys", len(d.Keys), len(content))
	}

	r.ns.EditSecret("beyond", annotate("note", "x"))
	r.ns.UpdateSecret("beyond", longKeys(2000, "2"))
	r.ns.UpdateSecret("beyond", data{"k": "1"})
	h := r.expect("beyond", "created updated updated")
	r.equal("the whole fingerprint shows the change", h[1].Data.Fingerprint != h[0].Data.Fingerprint && h[1].Data.ChangedAt.Equal(h[1].Time), true)
	r.equal("the keys return", len(h.last().Keys), 1)
	r.ns.UpdateSecret("roomy", nil)
	r.equal("removed keys remembered", len(r.expect("roomy", "created updated").last().Removed), 256)
	r.ns.UpdateSecret(long, data{"binary": "\x00\xff\xfd"})
	r.equal("changed", r.expect(long, "created updated").last().Changed, []string{"binary", "empty"})
}

func TestNamesOfAnyAlphabetAndLength(t *testing.T) {
	r := newRig(t)
	names := []string{"system:a b", "*", ">", "a..b", "Ünï_code,x=y\\", "<tag>\t\"", strings.Repeat("Long:", 1000)}
	roles := cluster.Client.RbacV1().Roles(r.ns.Name)
	for _, name := range names {
		_, err := roles.Create(t.Context(), &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		r.must(err)
	}
	watch := watching(producer.Watch{APIVersion: "rbac.authorization.k8s.io/v1", Kind: "role", Namespace: r.ns.Name})
	r.start(watch).stop()
	for _, name := range names {
		r.must(roles.Delete(t.Context(), name, metav1.DeleteOptions{}))
	}
	r.start(watch)
	for _, name := range names {
		r.equal("the name", r.expect(name, "observed deleted?").last().Name, name)
	}
}

func TestNoValueLeavesTheProducer(t *testing.T) {
	r := newRig(t)
	const planted = "planted-value-5f1c9e"
	c := r.custom(testenv.CRD{Group: r.ns.Name + ".example.com", Kind: "Vault"})
	c.install()
	c.create("custom", planted)
	r.createConfigMap("map", data{"k": planted}, nil)
	r.ns.CreateSecret("one", data{"k": planted, "again": planted}, annotate("last-applied", planted), label("unlisted", planted))
	sb := r.shell()
	sb.Setenv("SECRETBUS_CONFIG", sb.WriteFile("all.yaml", fmt.Sprintf(
		"producer: {watch: [{kind: Secret, namespace: %[1]s}, {kind: ConfigMap, namespace: %[1]s}, {kind: Vault, apiVersion: %s}]}", r.ns.Name, c.APIVersion())))
	p := sb.Serve("produce", "--log-level", "debug")
	r.ns.CreateSecret("two", data{"k": planted})
	one, two := r.expect("one", "observed").last().Keys, r.expect("two", "created").last().Keys
	if one["k"].Fingerprint == two["k"].Fingerprint || one["k"].Fingerprint == one["again"].Fingerprint {
		t.Error("equal values have equal fingerprints, so a guess could be tested")
	}
	r.equal("the number of events", len(r.all()), 4)

	seen, err := p.Get(t.Context(), "/metrics")
	r.must(err)
	for stream, subject := range map[string]string{schema.EventStream: schema.EventSubjects, "KV_SECRETBUS_CLUSTERS": "$KV.>"} {
		messages, err := testenv.ReadMessages(t.Context(), r.js, stream, subject)
		r.must(err)
		for _, m := range messages {
			seen += fmt.Sprint(m.Subject, m.Header, string(m.Data))
		}
	}
	sb.Stop(p)
	seen += p.Stdout() + p.Stderr()
	sum := sha256.Sum256([]byte(planted))
	for _, form := range []string{planted, base64.RawStdEncoding.EncodeToString([]byte(planted))[:24], hex.EncodeToString(sum[:8])} {
		if strings.Contains(seen, form) {
			t.Errorf("%q has left the producer", form)
		}
	}
}
