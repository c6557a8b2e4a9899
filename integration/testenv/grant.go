package testenv

import (
	"context"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Grant is a role and its binding to an account.
type Grant struct {
	account         *Account
	namespace, name string
	rules           []rbacv1.PolicyRule
}

func (g *Grant) create(ctx context.Context) error {
	rbac, opts := g.account.cluster.Client.RbacV1(), metav1.CreateOptions{}
	meta := metav1.ObjectMeta{Name: g.name}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: g.account.Namespace, Name: g.account.Name}}
	if g.namespace == "" {
		if _, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: g.rules}, opts); err != nil {
			return err
		}
		_, err := rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
			ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: g.name},
		}, opts)
		return err
	}
	if _, err := rbac.Roles(g.namespace).Create(ctx, &rbacv1.Role{ObjectMeta: meta, Rules: g.rules}, opts); err != nil {
		return err
	}
	_, err := rbac.RoleBindings(g.namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: meta, Subjects: subjects, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: g.name},
	}, opts)
	return err
}

// Revoke returns once the API server denies the rules, so no other grant may
// allow them. Watches that are already open stay open.
func (g *Grant) Revoke(ctx context.Context) (err error) {
	rbac := g.account.cluster.Client.RbacV1()
	if g.namespace == "" {
		err = rbac.ClusterRoleBindings().Delete(ctx, g.name, metav1.DeleteOptions{})
	} else {
		err = rbac.RoleBindings(g.namespace).Delete(ctx, g.name, metav1.DeleteOptions{})
	}
	if err != nil {
		return err
	}
	return g.account.Await(ctx, false, g.namespace, g.rules...)
}
