// Package kube finds the cluster to act on, the way kubectl does.
package kube

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Load returns the client configuration and the name of its context. With no
// path it follows KUBECONFIG, then ~/.kube/config, then the pod's service account.
func Load(path, context string) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	// Reading a kubeconfig must not move files around.
	rules.MigrationRules = nil
	files := strings.Join(rules.GetLoadingPrecedence(), ", ")

	raw, err := rules.Load()
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, "", fmt.Errorf("kubeconfig %s does not exist; check the path given as --kubeconfig", files)
	case err != nil:
		// The parser's own message may quote the file, which holds credentials.
		if errors.Is(err, os.ErrPermission) {
			return nil, "", fmt.Errorf("kubeconfig %s may not be read; check its permissions", files)
		}
		return nil, "", fmt.Errorf("kubeconfig %s cannot be read as one; `kubectl config view` shows why", files)
	}
	if len(raw.Contexts) == 0 && path == "" && context == "" && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		config, err := rest.InClusterConfig()
		if err == nil {
			return config, "(in-cluster)", nil
		}
		if !errors.Is(err, rest.ErrNotInCluster) {
			return nil, "", fmt.Errorf("use the pod's service account: %w; mount its token, or pass --kubeconfig", err)
		}
	}
	name := cmp.Or(context, raw.CurrentContext)
	switch {
	case len(raw.Contexts) == 0:
		return nil, "", fmt.Errorf("no kubeconfig with a context at %s; pass --kubeconfig, or set KUBECONFIG", files)
	case name == "":
		return nil, "", fmt.Errorf("kubeconfig %s has no current-context; pass --context", files)
	case raw.Contexts[name] == nil:
		return nil, "", fmt.Errorf("kubeconfig %s has no context %q; pass one from `kubectl config get-contexts` as --context", files, name)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*raw, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, "", fmt.Errorf("kubeconfig %s, context %q: %w; mend it, or pass another --context", files, name, err)
	}
	return config, name, nil
}
