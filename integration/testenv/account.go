package testenv

import (
	"context"
	"fmt"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/secretbus/secretbus/internal/testwait"
)

// Account is a ServiceAccount and a token of it that is valid for a day.
type Account struct {
	Namespace, Name string
	Config          *rest.Config
	Kubeconfig      string // a file's path

	cluster *Cluster
}

// Rule allows verbs on resources of one API group, each a comma-separated list.
// Names, if given, restrict it to those objects.
func Rule(group, resources, verbs string, names ...string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		APIGroups:     []string{group},
		Resources:     strings.Split(resources, ","),
		Verbs:         strings.Split(verbs, ","),
		ResourceNames: names,
	}
}

// CreateAccount makes a ServiceAccount with no rights.
func (c *Cluster) CreateAccount(ctx context.Context, namespace string) (*Account, error) {
	created, err := c.Client.CoreV1().ServiceAccounts(namespace).Create(ctx,
		&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{GenerateName: "account-"}}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	return c.Account(ctx, namespace, created.Name)
}

// Account signs in as a ServiceAccount that exists, such as one from a manifest.
func (c *Cluster) Account(ctx context.Context, namespace, name string) (*Account, error) {
	token, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, &authenticationv1.TokenRequest{
		Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	a := &Account{Namespace: namespace, Name: name, Config: c.WithToken(token.Status.Token), cluster: c}
	a.Kubeconfig, err = c.WriteKubeconfig(a.Config)
	return a, err
}

// Grant gives the account a Role in a namespace, or a ClusterRole if namespace
// is "". It returns once the API server honours the rules.
func (a *Account) Grant(ctx context.Context, namespace string, rules ...rbacv1.PolicyRule) (*Grant, error) {
	g := &Grant{account: a, namespace: namespace, name: uniqueName(a.Name), rules: rules}
	if err := g.create(ctx); err != nil {
		return nil, err
	}
	return g, a.Await(ctx, true, namespace, rules...)
}

// Await waits until the first verb of each rule is allowed, or denied, on the
// rule's first resource. The API server learns of RBAC changes with a delay.
func (a *Account) Await(ctx context.Context, allowed bool, namespace string, rules ...rbacv1.PolicyRule) error {
	return testwait.Until(ctx, "a change of rights to take effect", func() error {
		for _, rule := range rules {
			review, err := a.cluster.Client.AuthorizationV1().SubjectAccessReviews().
				Create(ctx, a.review(namespace, rule), metav1.CreateOptions{})
			if err != nil {
				return err
			}
			if review.Status.Allowed != allowed {
				return fmt.Errorf("%v on %v: allowed is %t", rule.Verbs, rule.Resources, review.Status.Allowed)
			}
		}
		return nil
	})
}

func (a *Account) review(namespace string, rule rbacv1.PolicyRule) *authorizationv1.SubjectAccessReview {
	resource, subresource, _ := strings.Cut(first(rule.Resources), "/")
	return &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: "system:serviceaccount:" + a.Namespace + ":" + a.Name,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace:   namespace,
			Verb:        first(rule.Verbs),
			Group:       first(rule.APIGroups),
			Resource:    resource,
			Subresource: subresource,
			Name:        first(rule.ResourceNames),
		},
	}}
}

func first(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[0]
}
