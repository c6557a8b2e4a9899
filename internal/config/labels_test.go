package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestARuleOnASecretLabelThatEventsLeaveOutIsRefused(t *testing.T) {
	const file = `cluster: prod
producer: {%s}
cleanup: {rules: [{when: {%s}, delete: [{kind: Secret, namespace: a, name: "${name}"}]}]}`
	for _, c := range []struct {
		producer, when string
		refused        bool
	}{
		{"secretLabels: [env]", "kind: Secret, selector: 'env=a,team=b'", true},
		{"watch: [{kind: Secret}]", "kind: secrets, cluster: prod, selector: 'team=${cluster}'", true},
		{"secretLabels: [team]", "kind: Secret, selector: team=a", false},
		{"secretLabels: [of-prod]", "kind: Secret, selector: 'of-${cluster}'", false},
		{"secretLabels: [env]", "kind: Secret, cluster: hub, selector: team=a", false},
		{"secretLabels: [env]", "kind: ConfigMap, selector: team=a", false},
		{"", "kind: Secret, selector: team=a", false},
	} {
		_, err := Parse("bus.yaml", fmt.Appendf(nil, file, c.producer, c.when))
		const want = `bus.yaml:3: cleanup.rules[0].when.selector: events leave out the label "team"`
		if (err != nil) != c.refused || (err != nil && !strings.HasPrefix(err.Error(), want)) {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}
