package restart

import "github.com/secretbus/secretbus/internal/kinds"

var workloadKinds = []string{"Deployment", "StatefulSet", "DaemonSet", "Rollout"}

func parseWorkloadKind(apiVersion, name string) (kinds.Kind, bool) {
	kind, err := kinds.Parse(apiVersion, name)
	for _, known := range workloadKinds {
		if k, _ := kinds.Parse("", known); err == nil && k == kind {
			return kind, true
		}
	}
	return kind, false
}
