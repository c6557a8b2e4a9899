package chart_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
)

// grants lists a component's rules, each as "scope verbs group/resource name".
func grants(t *testing.T, manifest, component string) (lines []string) {
	for _, role := range objects[rbacv1.Role](t, manifest, "Role") {
		for _, rule := range role.Rules {
			if role.Labels["app.kubernetes.io/component"] == component {
				lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s %s %s/%s %s", cmp.Or(role.Namespace, "cluster"), strings.Join(rule.Verbs, ","),
					strings.Join(rule.APIGroups, ","), strings.Join(rule.Resources, ","), strings.Join(rule.ResourceNames, ","))))
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func TestRightsAreThoseThatTheConfigurationNeeds(t *testing.T) {
	t.Parallel()
	const identity = "cluster get /namespaces kube-system"
	workloads := func(scope string) []string {
		return []string{
			scope + " create /events",
			scope + " get,list,watch,patch apps/daemonsets",
			scope + " get,list,watch,patch apps/deployments",
			scope + " get,list,watch,patch apps/statefulsets",
			scope + " get,list,watch,patch argoproj.io/rollouts",
		}
	}
	for name, c := range map[string]struct {
		values                     string
		producer, restart, cleanup []string
	}{
		"defaults": {
			producer: []string{identity, "cluster get,list,watch /secrets"},
			restart:  workloads("cluster"), cleanup: []string{identity},
		},
		"namespaced and as text with Reloader annotations": {
			values:   "namespaces: [a]\nconfig: 'restart: {reloaderAnnotations: true}'",
			producer: []string{"a get,list,watch /configmaps", "a get,list,watch /secrets"},
			restart:  workloads("a"),
		},
		"somebody else's": {values: "rbac: {create: false}"},
		"watches and rules": {
			values: `
rbac: {resources: {Octopus: octopodes}}
config:
  cluster: spoke
  producer:
    watch:
      - {kind: Secret, namespace: a, name: db}
      - {kind: cm, namespaces: [a, b], selector: team=a}
      - {apiVersion: networking.k8s.io/v1, kind: Ingress}
      - {apiVersion: sea.test/v1, kind: Octopus}
      - {apiVersion: sea.test/v1, kind: gateways}
      - {apiVersion: sea.test/v1, kind: Deployment}
    onDemand: [{kind: Secret, namespace: c}]
  restart: {namespaces: [b]}
  cleanup:
    rules:
      - when: {kind: Secret, namespace: a, name: "${cluster}"}
        delete:
          - {kind: Secret, namespace: "${namespace}", name: "${name}-token"}
          - {kind: ns, name: "agent-${cluster}"}
      - when: {kind: Namespace}
        delete:
          - {kind: Secret, namespace: b, name: "${name}"}
          - {kind: ConfigMap, namespace: c, selector: "for=${name}"}
          - {kind: ServiceAccount, namespace: "${name}", name: agent}
`,
			producer: []string{
				identity, "a get,list,watch /secrets db", "a get,list,watch /configmaps", "b get,list,watch /configmaps",
				"c get,list,watch /secrets", "cluster get,list,watch networking.k8s.io/ingresses", "cluster get,list,watch sea.test/octopodes",
				"cluster get,list,watch sea.test/gateways", "cluster get,list,watch sea.test/deployments",
			},
			restart: workloads("b"),
			cleanup: []string{
				identity, "a get,delete /secrets spoke-token", "cluster get,delete /namespaces agent-spoke",
				"b get,delete /secrets", "c list,delete /configmaps", "cluster get,delete /serviceaccounts agent",
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			manifest := render(t, c.values)
			for component, want := range map[string][]string{"producer": c.producer, "restart": c.restart, "cleanup": c.cleanup} {
				slices.Sort(want)
				if got := grants(t, manifest, component); !slices.Equal(got, want) {
					t.Errorf("%s may:\n%s\nwant:\n%s", component, strings.Join(got, "\n"), strings.Join(want, "\n"))
				}
			}
		})
	}
}
