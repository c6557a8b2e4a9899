package cleanup

import (
	"context"
	"fmt"

	"github.com/secretbus/secretbus/internal/roster"
)

// wrongClusterError says that the kubeconfig and the cluster's name disagree.
type wrongClusterError string

func (e wrongClusterError) Error() string { return string(e) }

type identity struct {
	UID string `json:"uid"`
}

// checkIdentity compares the kubeconfig's cluster with what the bus knows under
// its name: the word of a producer there or, with none, the consumer's own
// first sight of it.
func (c *Cleaner) checkIdentity(ctx context.Context, n notes) error {
	uid, err := c.kube.uid(ctx)
	if err != nil {
		return err
	}
	if uid == "" {
		c.warnBlind.Do(func() {
			c.log.Warn().Msg("cannot check which cluster the kubeconfig leads to; allow get on the namespace kube-system")
		})
		return nil
	}
	known, _, err := roster.GetRecord(ctx, c.bus, c.cluster)
	if err != nil {
		return err
	}
	remedy := "correct --cluster or the kubeconfig"
	if known.UID == "" {
		var pinned identity
		if err := n.get(ctx, identityNote, &pinned); err != nil {
			return err
		}
		if pinned.UID == "" {
			return n.put(ctx, identityNote, identity{uid}, 0)
		}
		known.UID = pinned.UID
		remedy += fmt.Sprintf(", or, if the cluster was rebuilt, run `secretbus consumers rm %s --cluster %s`", n.owner, c.cluster)
	}
	if known.UID != uid {
		return wrongClusterError(fmt.Sprintf("refusing to clean up: the kubeconfig leads to another cluster than %q "+
			"(its kube-system UID is %s, not %s); %s", c.cluster, uid, known.UID, remedy))
	}
	return nil
}
