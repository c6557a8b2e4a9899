package producer_test

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/roster"
	"github.com/secretbus/secretbus/producer"
)

func unauthorizedAfter(d time.Duration) option {
	return func(s *setup) { s.Config.UnauthorizedAfter = d }
}

func ofType(t corev1.SecretType) func(*corev1.Secret) { return func(s *corev1.Secret) { s.Type = t } }

func (r *rig) createConfigMap(name string, values map[string]string, binary map[string][]byte) {
	r.Helper()
	cm := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"team": "a"}}, Data: values, BinaryData: binary}
	_, err := cluster.Client.CoreV1().ConfigMaps(r.ns.Name).Create(r.Context(), cm, metav1.CreateOptions{})
	r.must(err)
}

func TestTheDefaultWatch(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("default-plain", data{"k": "1"})
	r.ns.CreateSecret("default-release", data{"k": "1"}, ofType("helm.sh/release.v1"))
	r.createConfigMap("default-map", data{"text": "1"}, map[string][]byte{"binary": {0}})
	r.start(watching()).stop()
	r.expect("default-plain", "observed")
	r.expect("default-release", "")
	r.expect("default-map", "")

	r.start(watching(), func(s *setup) { s.WithConfigMaps = true })
	d := r.expect("default-map", "observed").last()
	r.equal("a ConfigMap's keys", len(d.Keys), 2)
	r.equal("its labels", d.Labels, map[string]string{"team": "a"})
}

func TestExclusions(t *testing.T) {
	r := newRig(t)
	excluded := cluster.Namespace(t)
	mark := label("test", r.ns.Name)
	r.start(watching(producer.Watch{
		Kind: "secrets", Selector: "test=" + r.ns.Name, ExcludeNamespaces: []string{excluded.Name}, ExcludeTypes: []string{"example.com/a,b=c"},
	}))
	excluded.CreateSecret("elsewhere", data{"k": "1"}, mark)
	r.ns.CreateSecret("typed", data{"k": "1"}, mark, ofType("example.com/a,b=c"))
	r.ns.CreateSecret("unlabelled", data{"k": "1"})
	r.ns.CreateSecret("taken", data{"k": "1"}, mark)
	r.expect("taken", "created")
	r.equal("the number of events", len(r.all()), 1)
}

func TestListedNamespacesNeedRolesAlone(t *testing.T) {
	r := newRig(t)
	second, rule := cluster.Namespace(t), testenv.Rule("", "secrets", "list,watch")
	account := r.ns.Account(rule)
	r.ns.CreateSecret("first", data{"k": "1"})
	second.CreateSecret("second", data{"k": "1"})
	r.start(through(account.Config), watching(producer.Watch{Kind: "Secret", Namespaces: []string{r.ns.Name, second.Name}}))
	r.awaitWatch(roster.WatchForbidden)
	r.ns.UpdateSecret("first", data{"k": "2"})
	r.expect("first", "observed updated")

	_, err := account.Grant(t.Context(), second.Name, rule)
	r.must(err)
	r.expect("second", "observed")
}

func TestAWatchByNameNeedsThatNameAlone(t *testing.T) {
	r := newRig(t)
	options := []option{through(r.ns.Account(testenv.Rule("", "secrets", "list,watch", "db")).Config), watching(r.named("db"))}
	r.start(options...).stop()
	r.equal("the log when ready", r.all().String(), "absent")
	p := r.start(options...)
	r.ns.CreateSecret("other", data{"k": "1"})
	r.ns.CreateSecret("db", data{"k": "1"})
	r.expect("db", "absent created")
	p.stop()
	r.ns.DeleteSecret("db")
	r.start(options...).stop()
	r.start(options...)
	r.equal("the log", r.all().String(), "absent created deleted?")
}

func TestOverlappingWatchesGiveOneEvent(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"}, label("team", "a"))
	twice := r.secrets()
	twice.Kind = "secrets"
	r.start(watching(r.secrets(), twice, r.named("db"), r.selected("team=a"), r.selected("team = a"), r.selected("team=b")))
	r.awaitRoster("asking twice to make one watch", func(ps []roster.Producer) bool { return len(ps[0].Watches) == 4 })
	r.ns.UpdateSecret("db", data{"k": "2"})
	r.ns.EditSecret("db", label("team", "b"))
	r.ns.EditSecret("db", label("team", "c"))
	r.ns.EditSecret("db", label("team", "a"))
	r.ns.UpdateSecret("db", data{"k": "3"})
	r.expect("db", "observed updated updated")
	r.ns.DeleteSecret("db")
	r.expect("db", "observed updated updated deleted")
	r.awaitIdle(1)
	r.equal("the number of events", len(r.all()), 4)
}

func TestLeavingASelectorIsNoDeletion(t *testing.T) {
	r := newRig(t)
	for _, name := range []string{"live", "late", "deleted", "lost"} {
		r.ns.CreateSecret(name, data{"k": "1"}, label("team", "a"))
	}
	p := r.start(watching(r.selected("team=a")))
	r.ns.DeleteSecret("deleted")
	r.expect("deleted", "observed deleted")
	r.ns.EditSecret("live", label("team", "b"))
	r.ns.EditSecret("lost", label("team", "b"))
	h := r.expect("live", "observed unwatched")
	r.equal("the last known keys", h.last().Keys, h[0].Data.Keys)
	r.expect("lost", "observed unwatched")
	r.ns.UpdateSecret("live", data{"k": "2"})
	r.ns.EditSecret("live", label("team", "a"))
	r.expect("live", "observed unwatched updated")
	p.stop()

	r.ns.EditSecret("late", label("team", "b"))
	r.ns.DeleteSecret("lost")
	r.start(watching(r.selected("team=a")))
	r.expect("late", "observed unwatched")
	r.ns.EditSecret("late", label("team", "a"))
	r.expect("late", "observed unwatched observed")
	r.expect("lost", "observed unwatched")
}

func TestEnteringASelectorIsNoCreation(t *testing.T) {
	r := newRig(t)
	created := r.ns.CreateSecret("db", data{"k": "1"}, label("skip", "true")).CreationTimestamp
	// The server's times are cut to the second.
	<-time.After(time.Until(created.Add(time.Second)))
	r.start(watching(r.selected("!skip")))
	r.ns.EditSecret("db", func(s *corev1.Secret) { s.Labels = nil })
	r.equal("changedAt is unset", r.expect("db", "observed").last().ChangedAt.IsZero(), true)
}

func TestLeavingTheConfigurationIsNoDeletion(t *testing.T) {
	r := newRig(t)
	r.fiveSecrets()
	r.start().stop()
	p := r.start(watching(producer.Watch{Kind: "ConfigMap", Namespace: r.ns.Name}))
	for _, name := range []string{"same", "reverted", "changed", "deleted", "replaced"} {
		r.expect(name, "observed unwatched")
	}
	r.changeAll()
	p.stop()
	r.start()
	r.expect("same", "observed unwatched observed")
	r.expect("changed", "observed unwatched updated")
	r.expect("deleted", "observed unwatched deleted?")
	r.expect("replaced", "observed unwatched deleted? created")
}

func TestNewlyListedLabelsAreNoChange(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"}, label("team", "a"))
	r.start().stop()
	r.start(func(s *setup) { s.Config.SecretLabels = []string{"team"} })
	r.equal("the labels", r.expect("db", "observed observed").last().Labels, map[string]string{"team": "a"})
}

func TestRejectedCredentials(t *testing.T) {
	r := newRig(t)
	r.ns.CreateSecret("db", data{"k": "1"})
	r.ns.CreateSecret("unnamed", data{"k": "1"})
	api := cluster.Proxy(t, cluster.Config)
	r.start(through(api.Config), watching(r.named("db"), r.secrets()), unauthorizedAfter(200*time.Millisecond))
	api.Fail(http.StatusUnauthorized)
	h := r.expect("db", "observed unauthorized")
	r.equal("the last known UID", h.last().UID, h[0].Data.UID)
	api.Heal()
	r.expect("db", "observed unauthorized observed")
	r.expect("unnamed", "observed")
}

func TestCredentialsRejectedFromTheStart(t *testing.T) {
	r := newRig(t)
	custom := producer.Watch{APIVersion: "example.com/v1", Kind: "Registration", Name: "spoke"}
	options := []option{through(cluster.WithToken("expired")), watching(r.named("db"), custom)}
	patient := r.start(options...)
	r.awaitWatch(roster.WatchUnauthorized)
	r.awaitIdle(1)
	r.awaitIdle(1)
	r.equal("events before unauthorizedAfter", len(r.all()), 0)
	patient.stop()

	p := r.start(append(options, unauthorizedAfter(time.Millisecond))...)
	r.expect("db", "unauthorized")
	r.equal("the kind", r.expect("spoke", "unauthorized").last().Kind, "Registration")
	p.stop()
	r.start(watching(r.named("db")))
	r.expect("db", "unauthorized absent")
}
