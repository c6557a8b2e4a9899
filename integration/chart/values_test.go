package chart_test

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/secretbus/secretbus/integration/testenv"
	"github.com/secretbus/secretbus/internal/testwait"
)

// everyOption turns on what the defaults leave off.
const everyOption = `
image: {pullSecrets: [registry]}
fingerprintKey: {previousSecret: old-key}
natsServer: {storageClass: fast, nodeSelector: {disk: ssd}}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true}
producer: {podLabels: {team: a}, podAnnotations: {note: b}, tolerations: [{operator: Exists}], extraEnv: [{name: TZ, value: UTC}]}
restart: {replicas: 2, dryRun: true, extraArgs: [--log-format=text]}
cleanup:
  nats:
    url: tls://hub.invalid
    domain: hub
    creds: {secret: hub, key: creds}
    nkey: {secret: hub, key: nkey}
    ca: {secret: tls, key: ca.crt}
    cert: {secret: tls, key: tls.crt}
    key: {secret: tls, key: tls.key}
`

// templates returns each pod template, by its workload's name.
func templates(t *testing.T, manifest string) map[string]corev1.PodTemplateSpec {
	all := map[string]corev1.PodTemplateSpec{}
	for _, d := range objects[appsv1.Deployment](t, manifest, "Deployment") {
		all[d.Name] = d.Spec.Template
	}
	for _, s := range objects[appsv1.StatefulSet](t, manifest, "StatefulSet") {
		for _, claim := range s.Spec.VolumeClaimTemplates {
			s.Spec.Template.Spec.Volumes = append(s.Spec.Template.Spec.Volumes, corev1.Volume{
				Name: claim.Name, VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim.Name}},
			})
		}
		all[s.Name] = s.Spec.Template
	}
	if len(all) != 4 {
		t.Fatalf("%d workloads, want 4", len(all))
	}
	return all
}

func TestPodsAreAdmittedAtTheRestrictedLevel(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	testwait.Must(t, cluster.Apply(t.Context(), "",
		"{apiVersion: v1, kind: Namespace, metadata: {name: "+r.namespace+", labels: {pod-security.kubernetes.io/enforce: restricted}}}"))
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		testwait.Must(t, cluster.InstallCRD(t.Context(), testenv.CRD{Group: "monitoring.coreos.com", Version: "v1", Kind: kind}))
	}
	r.install(everyOption)
	admit := func(name string, spec corev1.PodSpec) error {
		_, err := cluster.Client.CoreV1().Pods(r.namespace).Create(t.Context(),
			&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	}
	testwait.Eventually(t, "the level to be enforced", func() error {
		if err := admit("plain", corev1.PodSpec{Containers: []corev1.Container{{Name: "a", Image: "a"}}}); !apierrors.IsForbidden(err) {
			return apierrors.NewBadRequest("a pod with no security context is not refused")
		}
		return nil
	})
	for name, template := range templates(t, r.must(r.helm("get", "manifest", "secretbus"))) {
		if err := admit(name, template.Spec); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestOptionsReachTheirTargets(t *testing.T) {
	t.Parallel()
	manifest := render(t, everyOption)
	pods := templates(t, manifest)
	for name, flags := range map[string][]string{
		"secretbus-producer": {"--previous-key-file="},
		"secretbus-restart":  {"--dry-run", "--log-format=text"},
		"secretbus-cleanup":  {"--nats=tls://hub.invalid", "--nats-domain=hub", "--nats-creds=", "--nats-nkey=", "--nats-ca=", "--nats-cert=", "--nats-key="},
	} {
		args := pods[name].Spec.Containers[0].Args
		// With --help, the program parses its flags and does nothing else.
		testenv.NewShell(t).Output(append(args, "--help")...)
		for _, flag := range flags {
			if !strings.Contains(strings.Join(args, " "), flag) {
				t.Errorf("%s lacks %s: %q", name, flag, args)
			}
		}
	}

	picked := func(selector map[string]string) (names []string) {
		for name, pod := range pods {
			if labels.SelectorFromSet(selector).Matches(labels.Set(pod.Labels)) {
				names = append(names, name)
			}
		}
		return names
	}
	var guarded, scraped []string
	for _, budget := range objects[policyv1.PodDisruptionBudget](t, manifest, "PodDisruptionBudget") {
		guarded = append(guarded, picked(budget.Spec.Selector.MatchLabels)...)
	}
	if want := []string{"secretbus-producer", "secretbus-restart"}; !slices.Equal(guarded, want) {
		t.Errorf("budgets guard %v, want %v", guarded, want)
	}
	monitor := objects[struct {
		Spec struct {
			Selector  metav1.LabelSelector
			Endpoints []struct{ Port string }
		}
	}](t, manifest, "ServiceMonitor")[0].Spec
	for _, service := range objects[corev1.Service](t, manifest, "Service") {
		if got := picked(service.Spec.Selector); !slices.Equal(got, []string{service.Name}) {
			t.Errorf("Service %s leads to %v", service.Name, got)
		}
		if labels.SelectorFromSet(monitor.Selector.MatchLabels).Matches(labels.Set(service.Labels)) && service.Spec.Ports[0].Name == monitor.Endpoints[0].Port {
			scraped = append(scraped, service.Name)
		}
	}
	if want := []string{"secretbus-producer", "secretbus-restart", "secretbus-cleanup"}; !slices.Equal(scraped, want) {
		t.Errorf("the monitor scrapes %v, want %v", scraped, want)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]string{
		`image: {repository: ""}`:                                        "make image",
		"producer: {replica: 3}":                                         "replica",
		"config: {watch: []}":                                            "watch",
		"config: '[a'":                                                   "config is not a YAML map",
		"nats: {url: 'nats://a:b@bus'}":                                  "holds credentials",
		"nats: {user: a}":                                                "no url",
		"config: {producer: {watch: [{kind: Widget}]}}":                  "config.producer.watch[0]: kind Widget needs an apiVersion",
		"config: {producer: {watch: [{kind: '*'}]}}":                     "config.producer.watch[0] needs a kind",
		"{namespaces: [a], config: {producer: {watch: [{kind: cm}]}}}":   "config.producer.watch[0] reaches the whole cluster",
		"{namespaces: [a], config: {restart: {namespaces: [a, other]}}}": "config.restart.namespaces reaches namespace other",
	} {
		wantRefusal(t, offline(t).try("template", ownSecrets, values), want)
	}
}

func TestCopiedFilesAreCurrent(t *testing.T) {
	t.Parallel()
	for original, copied := range map[string]string{
		"deploy/nats/secretbus.conf": "deploy/chart/files/secretbus.conf",
		"deploy/alerts/rules.yaml":   "deploy/chart/files/alerts.yaml",
	} {
		want, err := os.ReadFile(inCheckout(t, original))
		testwait.Must(t, err)
		if got, _ := os.ReadFile(inCheckout(t, copied)); !bytes.Equal(got, want) {
			t.Errorf("%s differs from %s: run `make chart`", copied, original)
		}
	}
}
